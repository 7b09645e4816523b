#pragma once

#include <list>
#include <optional>

#include "hologres/binlog/shard_stream.h"
#include "hologres/codec/conformer.h"

namespace tailrace::hologres {

/// Follows any number of shards on one thread, and gathers their changes into common batches.
class BinlogReader {
 public:
  explicit BinlogReader(Session& session) : session_(session) {}

  void Add(const ShardSplit& split);
  bool empty() const { return shards_.empty(); }

  Polled Poll(Deadline deadline);
  void KeepAlive();
  std::vector<Split> Save() const;

 private:
  struct Shard {
    ShardStream stream;
    Backoff backoff;
    /// While it is not connected. One shard's wait must not hold up the others.
    Deadline connect_at = {};
  };

  /// Does `work` for the shard. If its connection fails, it will be made anew.
  template <typename Work>
  void Attempt(Shard& shard, Work work);
  void Connect(Shard& shard);
  void ReadReady(Deadline deadline);

  Session& session_;
  std::list<Shard> shards_;
  /// All partitions have the same columns, so these serve them all.
  std::optional<BinlogDecoder> decoder_;
  std::optional<Conformer> conformer_;
};

}  // namespace tailrace::hologres
