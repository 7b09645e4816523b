#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "connector/removal.h"
#include "connector/source.h"
#include "maxcompute/catalog.h"

namespace tailrace::maxcompute {

/// What is left of one share of a session.
struct RangeSplit {
  /// With the data columns that the read needs, and all partition columns.
  Table table;
  std::string session;
  /// As it was just before the Tunnel's session began, but with the session's count of rows.
  Partition partition;
  /// Rows of the Tunnel's session, or splits of the Storage API's.
  int64_t next = 0;
  int64_t end = 0;
  /// Of the Storage API's split `next`, which can only be read from its start.
  int64_t delivered_rows = 0;
  /// True if the rest was given up because the partition changed.
  bool is_skipped = false;
  /// The change, if it is one that the job ignores.
  Removal removal = Removal::kNone;
  /// As the job's first run chose, since `next` and `end` depend on it.
  bool uses_storage_api = false;
};

/// A partition that an incremental read has dealt with.
struct SeenPartition {
  int64_t modified_at = 0;
  /// If so, it is read once it changes.
  bool was_empty = false;
};

struct EnumeratorState {
  Table table;
  /// The first run's `start_partition`. A later one would pass over partitions that are unread.
  std::string start;
  /// Those that have no session yet.
  std::deque<Partition> waiting;
  /// Each without its table, which can be wide.
  std::deque<RangeSplit> ready;
  int64_t unfinished = 0;
  std::map<Names, SeenPartition> seen;
};

Split Serialize(const RangeSplit& split);
RangeSplit ParseSplit(const Split& bytes);

std::string Serialize(const EnumeratorState& state);
EnumeratorState ParseEnumeratorState(const std::string& bytes);

}  // namespace tailrace::maxcompute
