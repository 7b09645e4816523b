#include "postgres/scan/scan_plan.h"

#include <algorithm>
#include <future>

#include "postgres/catalog.h"
#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {
namespace {

/// Below this, one more connection costs more than it gains.
constexpr int64_t kPagesWorthSplitting = 1024;
constexpr int64_t kSmallestRange = 256;
constexpr int64_t kPagesPerPlanning = 64;

bool HasPageRanges(const Connection& connection, const Table& table) {
  const auto is_stored = [](const Member& member) {
    return member.kind != relkind::kView && member.kind != relkind::kForeign;
  };
  // Older servers would read the whole table for each range.
  return connection.server_version() >= 140'000 && table.system_columns_readable &&
         std::ranges::all_of(table.members, is_stored);
}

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

/// How many readers to share the table among, besides the connection that holds their snapshot.
/// Zero if it is best read by one query.
int CountReaders(const TableRead& read, const Client& client, Connection& holder,
                 const Table& table, TableSize size) {
  if (size.total_pages < kPagesWorthSplitting || !HasPageRanges(holder, table)) return 0;
  return OpenConnections(
      client, std::min<int64_t>(client.SpareCapacity(), read.context.config.parallelism));
}

std::string ExportSnapshot(Connection& holder, const std::string& imported) {
  const std::string begin = BeginScan(holder, "REPEATABLE READ", imported);
  return holder.Query(begin + "SELECT pg_catalog.pg_export_snapshot()")[0].Text();
}

ScanPlan PlanRanges(Lease holder, ScanSplit split, TableSize size, int readers) {
  std::vector<PageRange> ranges(1);
  if (readers > 0) {
    // A range covers the same pages of every partition, and has to be planned for each.
    const int64_t pages =
        std::clamp(kPagesPerPlanning * std::ssize(split.table.members), kSmallestRange,
                   std::max(kSmallestRange, size.total_pages / readers));
    const int64_t smallest =
        ((pages * size.largest_member_pages) + size.total_pages - 1) / size.total_pages;
    ranges = SplitPages(size.largest_member_pages, smallest, readers);
  }
  ScanPlan plan{{}, std::max(readers, 1), EndTransactionLater(std::move(holder))};
  for (const PageRange& range : ranges) {
    split.pages = range;
    plan.splits.push_back(Serialize(split));
  }
  return plan;
}

}  // namespace

ScanPlan PlanScan(const TableRead& read, const Client& client) {
  Lease holder = client.Acquire();
  ScanSplit split{read.Describe(*holder)};
  const bool is_limited = ScanQuery(read, split, *holder).is_limited;
  // Measuring waits for any lock, so that the snapshot is not taken in the middle of a reload.
  const TableSize size = is_limited ? TableSize() : MeasureTable(*holder, split.table);
  const int readers = CountReaders(read, client, *holder, split.table, size);
  if (readers == 0) return {{Serialize(split)}, 1, nullptr};

  split.snapshot = ExportSnapshot(*holder, "");
  split.table = read.Describe(*holder);
  return PlanRanges(std::move(holder), std::move(split), size, readers);
}

ScanPlan PlanSnapshot(const TableRead& read, const Client& client, const std::string& snapshot,
                      Origin origin) {
  Lease holder = client.Acquire();
  const std::string exported = ExportSnapshot(*holder, snapshot);
  ScanSplit split{read.Describe(*holder), exported, origin};
  const TableSize size = MeasureTable(*holder, split.table);
  const int readers = CountReaders(read, client, *holder, split.table, size);
  return PlanRanges(std::move(holder), std::move(split), size, readers);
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
