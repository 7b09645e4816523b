#pragma once

#include <string>

#include "postgres/database_read.h"
#include "postgres/scan/scan_queue.h"

namespace tailrace::postgres {

struct ScanPlan {
  ScanQueue queue;
  int readers = 1;
  /// Keeps the splits' snapshot alive, for as long as it is held.
  std::shared_ptr<void> snapshot;
};

/// Plans a scan of the tables as they are now, all at one moment.
ScanPlan PlanScan(const DatabaseRead& read, const Client& client);

/// Plans a scan in a snapshot that another connection has exported, and may give up afterwards.
ScanPlan PlanSnapshot(const DatabaseRead& read, const Client& client, const std::string& snapshot,
                      Origin origin);

/// Plans the ranges that an earlier run left unread: in such a snapshot, or else in a new one.
ScanPlan PlanRest(const DatabaseRead& read, const Client& client,
                  const std::vector<ScannedTable>& earlier, const std::string& snapshot = {},
                  Origin origin = {});

/// Covers all pages, in ranges that shrink so that the readers finish together.
std::vector<PageRange> SplitPages(int64_t pages, int64_t smallest, int readers);

}  // namespace tailrace::postgres
