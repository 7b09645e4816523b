#include "postgres/scan/scan_plan.h"

#include <algorithm>

#include "postgres/catalog.h"
#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {
namespace {

/// Below this, one more connection costs more than it gains.
constexpr int64_t kPagesWorthSplitting = 1024;
constexpr int64_t kSmallestRange = 256;

bool HasPageRanges(const Connection& connection, const Table& table) {
  const auto is_stored = [](const Member& member) {
    return member.kind != relkind::kView && member.kind != relkind::kForeign;
  };
  // Older servers would read the whole table for each range.
  return connection.server_version() >= 140'000 && std::ranges::all_of(table.members, is_stored);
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

ScanPlan PlanRanges(const TableRead& read, const Client& client, Lease holder,
                    const std::string& imported, Origin origin) {
  const std::string snapshot = holder
                                   ->Query(BeginScan(*holder, "REPEATABLE READ", imported) +
                                           "SELECT pg_catalog.pg_export_snapshot()")[0]
                                   .Text();
  ScanSplit split{read.Describe(*holder), snapshot, origin};
  const TableSize size = MeasureTable(*holder, split.table);

  ScanPlan plan;
  std::vector<PageRange> ranges(1);
  if (size.total_pages >= kPagesWorthSplitting && HasPageRanges(*holder, split.table)) {
    plan.readers = static_cast<int>(
        std::clamp<int64_t>(client.SpareCapacity(), 1, read.context.config.parallelism));
    // A range covers the same pages of every partition.
    const int64_t smallest = kSmallestRange * size.largest_member_pages / size.total_pages;
    ranges = SplitPages(size.largest_member_pages, std::max<int64_t>(smallest, 1), plan.readers);
  }
  for (const PageRange& range : ranges) {
    split.pages = range;
    plan.splits.push_back(Serialize(split));
  }
  plan.readers = std::min(plan.readers, static_cast<int>(ranges.size()));
  plan.snapshot = EndTransactionLater(std::move(holder));
  return plan;
}

}  // namespace

ScanPlan PlanScan(const TableRead& read, const Client& client) {
  Lease connection = client.Acquire();
  const ScanSplit whole{read.Describe(*connection)};
  const ScanQuery query(read, whole, connection->is_utf8());
  if (query.is_limited || client.SpareCapacity() < 1 || !HasPageRanges(*connection, whole.table) ||
      MeasureTable(*connection, whole.table).total_pages < kPagesWorthSplitting) {
    return {{Serialize(whole)}, 1, nullptr};
  }
  return PlanRanges(read, client, std::move(connection), "", {});
}

ScanPlan PlanSnapshot(const TableRead& read, const Client& client, const std::string& snapshot,
                      Origin origin) {
  return PlanRanges(read, client, client.Acquire(), snapshot, origin);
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
