#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "connector/source.h"
#include "postgres/scan/key_ranges.h"
#include "postgres/table_read.h"

namespace tailrace::postgres {

struct PageRange {
  int64_t first = 0;
  /// Exclusive. Zero for the last range, which also takes the pages added since it was planned.
  int64_t end = 0;
};

/// Rows of a table to copy.
struct ScanSplit {
  Table table;
  /// The table's place among those that are read together.
  int index = 0;
  /// The exported snapshot to read in. Empty if this is the scan's only split.
  std::string snapshot = {};
  Origin origin = {};
  PageRange pages = {};
  int64_t rows_read = 0;
  /// Which of the table's `KeyRanges` it reads, and the SQL for that if there are several.
  size_t range = 0;
  std::string range_condition = {};
};

/// A place in a change stream. Many rows can share one log position, so that is not enough.
struct StreamPosition {
  /// Every transaction that committed before this has been read.
  Lsn lsn = 0;
  /// How many changes have been read of the transaction that commits exactly there.
  int64_t changes = 0;
};

/// The last transaction that a stream has read whole, which shows what history it has followed.
struct LastCommit {
  bool operator==(const LastCommit&) const = default;

  Lsn lsn = 0;
  /// Zero if it has read none since `lsn`.
  int64_t micros = 0;
};

/// One that was dropped or detached, and whose earlier changes may still be on their way.
struct FormerPartition {
  Member member;
  Lsn noticed_at = 0;
};

struct FollowedTable {
  /// As last checked.
  Table table;
  /// Changes when the publication is altered in any way that bears on the table.
  Names publication_version = {};
  /// Which changes the snapshot has seen.
  KeyRanges snapshot = {.read_at = {0}};
  std::vector<FormerPartition> former_partitions = {};
};

/// The changes of all tables from a position on.
struct StreamSplit {
  std::vector<FollowedTable> tables;
  std::string publication = {};
  std::string slot = {};
  /// The temporary slot of which `slot` is to be a copy. Empty if `slot` is permanent.
  std::string anchor = {};
  StreamPosition position = {};
  /// While set, transactions that committed before `start_micros` are skipped.
  bool seeks_start = false;
  int64_t start_micros = 0;
  /// True once it is certain that the slot reaches back to `start_micros`.
  bool start_is_covered = false;
  /// Empty unless the job has a claim.
  std::string server = {};
  LastCommit last_commit = {};
};

Split Serialize(const ScanSplit& split);
Split Serialize(const StreamSplit& split);
std::variant<ScanSplit, StreamSplit> ParseSplit(const Split& bytes);

struct ScannedTable {
  Table table;
  KeyRanges ranges;
};

struct EnumeratorState {
  /// False while the job depends on a snapshot or a temporary slot, which end with it.
  bool outlives_job = false;
  /// Empty if a reader has the stream's split.
  Split unassigned_changes;
  std::string server = {};
  /// Empty once all are read.
  std::vector<ScannedTable> scans = {};
};

std::string Serialize(const EnumeratorState& state);
EnumeratorState ParseEnumeratorState(const std::string& bytes);

}  // namespace tailrace::postgres
