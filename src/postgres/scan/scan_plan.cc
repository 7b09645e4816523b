#include "postgres/scan/scan_plan.h"

#include <algorithm>
#include <future>

#include "postgres/catalog.h"
#include "postgres/scan/row_estimate.h"
#include "postgres/scan/scan_query.h"
#include "postgres/table_changes.h"

namespace tailrace::postgres {
namespace {

/// Below this, one more connection costs more than it gains.
constexpr int64_t kPagesWorthSplitting = 1024;
constexpr int64_t kSmallestRange = 256;
constexpr int64_t kPagesPerPlanning = 64;

/// Ends the transaction when the last copy is dropped, so that the connection can be reused.
std::shared_ptr<void> EndTransactionLater(Lease holder) {
  return {nullptr, [holder = std::move(holder)](void*) {
            try {
              holder->Query("COMMIT");
            } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
              // Closing the connection ends it too.
            }
          }};
}

/// Leaves up to `wanted` connections idle in the pool. Gives how many the server allowed.
int OpenConnections(const Client& client, int64_t wanted) {
  std::vector<std::future<Lease>> attempts;
  while (wanted-- > 0)
    attempts.push_back(std::async(std::launch::async, &Client::Acquire, &client));
  std::vector<Lease> opened;
  for (auto& attempt : attempts) {
    try {
      opened.push_back(attempt.get());
    } catch (const Error& error) {
      if (!Backoff::MayPass(error)) throw;
    }
  }
  return static_cast<int>(opened.size());
}

/// A split for the whole of each table.
std::vector<ScanSplit> DescribeTables(const DatabaseRead& read, Connection& connection,
                                      const std::string& snapshot = {}, Origin origin = {}) {
  std::vector<ScanSplit> tables;
  for (const TableRead& table : read.tables) {
    tables.push_back(
        {table.Describe(connection), static_cast<int>(tables.size()), snapshot, origin});
  }
  return tables;
}

/// The pages of each table that can be read in ranges: none, if it is best read by one query.
std::vector<TableSize> MeasureTables(const DatabaseRead& read, Connection& connection,
                                     const std::vector<ScanSplit>& tables) {
  std::vector<TableSize> sizes;
  for (const ScanSplit& whole : tables) {
    const bool is_limited = ScanQuery(read.tables[whole.index], whole, connection).is_limited;
    const TableSize size = is_limited ? TableSize() : MeasureTable(connection, whole.table);
    // Older servers would read the whole table for each range.
    const bool has_ranges = connection.server_version() >= 140'000 && HasRowAddresses(whole.table);
    sizes.push_back(has_ranges ? size : TableSize());
  }
  return sizes;
}

bool IsLarge(const std::vector<TableSize>& sizes) {
  int64_t pages = 0;
  for (const TableSize& size : sizes) pages += size.total_pages;
  return pages >= kPagesWorthSplitting;
}

/// Only of a large scan: a small one would be slower for the query, and is over too soon to watch.
void NoteExpectedRows(const DatabaseRead& read, Connection& connection,
                      const std::vector<ScanSplit>& tables, const std::vector<TableSize>& sizes) {
  if (!IsLarge(sizes)) return;
  int64_t rows = 0;
  for (const ScanSplit& whole : tables)
    rows += EstimateRows(connection, read.tables[whole.index], whole.table);
  (*read.any().context.metrics)["source.rows_expected"] = rows;
}

/// How many readers to share the tables among, besides the connection that holds their snapshot.
/// Zero if each is best read by one query.
int CountReaders(const DatabaseRead& read, const Client& client,
                 const std::vector<TableSize>& sizes) {
  if (!IsLarge(sizes)) return 0;
  return OpenConnections(
      client, std::min<int64_t>(client.SpareCapacity(), read.any().context.config.parallelism));
}

std::string ExportSnapshot(Connection& holder, const std::string& imported) {
  const std::string begin = BeginScan(holder, "REPEATABLE READ", imported);
  return holder.Query(begin + "SELECT pg_catalog.pg_export_snapshot()")[0].Text();
}

std::vector<PageRange> RangesOf(const Table& table, TableSize size, int readers) {
  if (readers == 0 || size.total_pages == 0) return {PageRange()};
  // A range covers the same pages of every partition, and has to be planned for each.
  const int64_t pages = std::clamp(kPagesPerPlanning * std::ssize(table.members), kSmallestRange,
                                   std::max(kSmallestRange, size.total_pages / readers));
  const int64_t smallest =
      ((pages * size.largest_member_pages) + size.total_pages - 1) / size.total_pages;
  return SplitPages(size.largest_member_pages, smallest, readers);
}

/// With no stream to say what became of the rows, a scan would join parts of two loads.
void CheckWasNotReloaded(const ScannedTable& earlier, const Table& now) {
  const std::vector<Lsn>& read_at = earlier.ranges.read_at;
  const bool is_partly_read = std::ranges::min(read_at) != KeyRanges::kUnread &&
                              std::ranges::max(read_at) == KeyRanges::kUnread;
  const auto is_in_place = [&](const Member& before) {
    const Member* const after = now.FindMember(before.oid);
    return after != nullptr && after->file == before.file;
  };
  if (!is_partly_read || std::ranges::all_of(earlier.table.members, is_in_place)) return;
  Fail(ErrorKind::kContinuity,
       "{} was truncated, rewritten or repartitioned after part of it had been read. {}",
       now.label(), kStartAgain);
}

/// A row with a NULL in its key is in no range.
void CheckKeyIsNotNull(const KeyRanges& ranges, const Table& now) {
  for (const KeyColumn& column : ranges.key) {
    if (now.ColumnNamed(column.name).not_null) continue;
    Fail(ErrorKind::kSchema,
         "{} is being read by ranges of '{}', which is no longer NOT NULL. Make it so again, or "
         "start the job again from a new snapshot.",
         now.label(), column.name);
  }
}

/// `earlier` is empty unless the scan is resumed.
ScanPlan PlanRanges(const DatabaseRead& read, const Lease& holder, std::vector<ScanSplit> tables,
                    const std::vector<TableSize>& sizes, int readers,
                    const std::vector<ScannedTable>& earlier = {}) {
  ScanPlan plan{{}, std::max(readers, 1), EndTransactionLater(holder)};
  for (ScanSplit& whole : tables) {
    const TableRead& table = read.tables[whole.index];
    const TableSize size = sizes[whole.index];
    KeyRanges keys;
    if (!earlier.empty()) {
      keys = earlier[whole.index].ranges;
    } else if (table.context.claim && size.total_pages > 0) {
      keys = KeyRanges::Plan(*holder, whole.table, table.declared_key);
    }
    const auto pages = RangesOf(whole.table, size, keys.bounds.empty() ? readers : 0);
    plan.queue.Add(std::move(whole), std::move(keys), pages);
  }
  return plan;
}

}  // namespace

ScanPlan PlanScan(const DatabaseRead& read, const Client& client) {
  const Lease holder = client.Acquire();
  std::vector<ScanSplit> tables = DescribeTables(read, *holder);
  // Measuring waits for any lock, so that the snapshot is not taken in the middle of a reload.
  const std::vector<TableSize> sizes = MeasureTables(read, *holder, tables);
  NoteExpectedRows(read, *holder, tables, sizes);
  const int readers = CountReaders(read, client, sizes);
  const bool is_one_query = readers == 0 && tables.size() == 1 && !read.any().context.claim;
  if (is_one_query) {
    ScanPlan plan;
    plan.queue.Add(std::move(tables.front()), {}, {PageRange()});
    return plan;
  }

  tables = DescribeTables(read, *holder, ExportSnapshot(*holder, ""));
  return PlanRanges(read, holder, std::move(tables), sizes, readers);
}

ScanPlan PlanSnapshot(const DatabaseRead& read, const Client& client, const std::string& snapshot,
                      Origin origin) {
  const Lease holder = client.Acquire();
  std::vector<ScanSplit> tables =
      DescribeTables(read, *holder, ExportSnapshot(*holder, snapshot), origin);
  const std::vector<TableSize> sizes = MeasureTables(read, *holder, tables);
  NoteExpectedRows(read, *holder, tables, sizes);
  const int readers = CountReaders(read, client, sizes);
  return PlanRanges(read, holder, std::move(tables), sizes, readers);
}

ScanPlan PlanRest(const DatabaseRead& read, const Client& client,
                  const std::vector<ScannedTable>& earlier, const std::string& snapshot,
                  Origin origin) {
  const Lease holder = client.Acquire();
  const std::string exported = ExportSnapshot(*holder, snapshot);
  std::vector<ScanSplit> tables;
  for (const auto& [before, ranges] : earlier) {
    const TableRead& table = read.tables[tables.size()];
    Table now = DescribeAgain(*holder, before, client.options().metadata_ttl);
    CheckSameColumns(before, now, PhysicalNames(table.Bind(before)));
    CheckSameColumns(before, now, ranges.KeyNames());
    CheckKeyIsNotNull(ranges, now);
    if (!table.options.stream) CheckWasNotReloaded(earlier[tables.size()], now);
    tables.push_back({std::move(now), static_cast<int>(tables.size()), exported, origin});
  }
  const std::vector<TableSize> sizes = MeasureTables(read, *holder, tables);
  const int readers = CountReaders(read, client, sizes);
  return PlanRanges(read, holder, std::move(tables), sizes, readers, earlier);
}

std::vector<PageRange> SplitPages(int64_t pages, int64_t smallest, int readers) {
  std::vector<PageRange> ranges;
  for (int64_t first = 0; ranges.empty() || first < pages; first = ranges.back().end) {
    ranges.push_back({first, first + std::max(smallest, (pages - first) / (int64_t{2} * readers))});
  }
  ranges.back().end = 0;
  return ranges;
}

}  // namespace tailrace::postgres
