#pragma once

#include <list>
#include <optional>

#include "hologres/binlog/shard_stream.h"
#include "hologres/codec/conformer.h"

namespace tailrace::hologres {

/// Follows any number of shards on one thread, and gathers their changes into common batches.
class BinlogReader {
 public:
  explicit BinlogReader(Session& session);

  void Add(const ShardSplit& split);
  bool empty() const { return shards_.empty(); }

  Polled Poll(Deadline deadline);
  void KeepAlive();
  std::vector<Split> Save();

 private:
  struct Shard {
    ShardStream stream;
    Backoff backoff;
    /// In the order in which they were added.
    int64_t number;
    /// While it is not connected. One shard's wait must not hold up the others.
    Deadline connect_at = {};
  };

  /// Does `work` for the shard. If its connection fails, or its table is truncated and the job
  /// ignores that, it will connect anew.
  template <typename Work>
  void Attempt(Shard& shard, Work work);
  void Connect(Shard& shard);
  void ReadReady(Deadline deadline);
  void LookForRemovals();
  void ReportLag();

  Session& session_;
  /// In the order of their turns.
  std::list<Shard> shards_;
  int64_t shards_added_ = 0;
  Periodic look_for_removals_{std::chrono::seconds(1)};
  Counter& lag_ms_;
  int64_t reported_lag_ms_ = 0;
  /// All partitions have the same columns, so these serve them all.
  std::optional<BinlogDecoder> decoder_;
  std::optional<Conformer> conformer_;
};

}  // namespace tailrace::hologres
