#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "connector/source.h"
#include "postgres/sql.h"

namespace tailrace::hologres {

/// A place in one shard's binlog. Times are microseconds since 1970, by the server's clock.
struct Position {
  /// The last record that has been read; the stream resumes after it.
  int64_t lsn = 0;
  /// The same, or a later heartbeat.
  int64_t seen_lsn = 0;
  /// When the record at `lsn` was written, or else the next; zero if there is none.
  int64_t written_at = 0;
  /// Every record that was written before this has been read.
  int64_t complete_until = 0;
  /// Until one is reached, records that were written before this are skipped.
  int64_t not_before = 0;
  /// Of those that the binlog was seen to have; raising it brings nothing back.
  int64_t shortest_ttl = std::numeric_limits<int64_t>::max();
};

struct PartName {
  std::string Quoted() const { return postgres::QuoteTable(schema, table); }

  std::string schema;
  std::string table;
};

/// Which table a split belongs to. If any of this changes, its position means nothing.
struct PartIdentity : PartName {
  int64_t table_id = 0;
  int shards = 0;
};

struct ShardSplit {
  enum class Phase : uint8_t { kScan, kSnapshot, kBinlog };

  bool is_of_partition() const { return part.table != root; }
  /// Goes to the start of the empty binlog that a TRUNCATE has given the table.
  void RestartIn(int64_t table_id);

  Phase phase = Phase::kScan;
  PartIdentity part;
  /// The name, without its schema, of the table that the user named.
  std::string root;
  /// The hash of `Columns::Signature`.
  uint64_t columns = 0;
  /// A scan may cover several shards, and covers them all if both are zero.
  int shard = 0;
  int end_shard = 0;
  /// A snapshot shows its shard as it was here.
  Position position;
  /// A scan or snapshot cannot be resumed once it has.
  bool has_delivered = false;
  /// If not zero, a binlog split finishes once this time has come and `closes_after` is read.
  int64_t closes_at = 0;
  int64_t closes_after = 0;
  /// True if its partition is closed, and it was handed out only to read up to `closes_after`.
  bool is_woken = false;
  /// True if its reader gave it up, because the partition was gone.
  bool is_abandoned = false;
};

/// A partition's time unit, and the lateness after it.
struct Window {
  int64_t opens_at = 0;
  /// Zero if it never closes.
  int64_t closes_at = 0;
};

/// All that a binlog split does not share with the others of its partition.
struct DormantShard {
  int shard = 0;
  int64_t table_id = 0;
  Position position;
};

struct KnownPart {
  PartIdentity identity;
  /// As last seen, and the hash of what else was seen that a new version may stand for.
  int64_t schema_version = 0;
  uint64_t definition = 0;
  /// Its shards that no reader has, because the partition is closed or missing.
  std::vector<DormantShard> dormant;
  // These are not stored, as each run begins with a review.
  Window window;
  int64_t binlog_ttl = 0;
  /// True if it was dropped or detached. It is forgotten once all its shards are dormant.
  bool is_missing = false;
};

struct EnumeratorState {
  ShardSplit SplitOf(const KnownPart& part, const DormantShard& dormant) const;

  /// The table that the user named, and what it was like.
  PartName root;
  std::string root_columns;
  /// As in each split.
  uint64_t columns = 0;
  /// The first run's start time, which new partitions keep to; zero if it had none.
  int64_t not_before = 0;
  std::map<std::string, KnownPart> parts;
  /// To hand out now.
  std::deque<ShardSplit> ready;
  /// Binlog splits that wait for the rows of all snapshots to be delivered.
  std::vector<ShardSplit> held;
  /// Scans and snapshots that are ready or with readers.
  int unfinished = 0;
  /// Splits of a closed partition that are ready or with readers.
  int catching_up = 0;
  /// How many readers could ever have work.
  int most_readers = std::numeric_limits<int>::max();
};

Split Serialize(const ShardSplit& split);
ShardSplit ParseSplit(const Split& bytes);
std::string Serialize(const EnumeratorState& state);
EnumeratorState ParseEnumeratorState(const std::string& bytes);

}  // namespace tailrace::hologres
