#pragma once

#include <memory>
#include <optional>

#include "expression/evaluator.h"
#include "hologres/binlog/shard_stream.h"
#include "hologres/scan/rewinder.h"
#include "hologres/scan/shard_scan.h"

namespace tailrace::hologres {

/// Reads one shard as it was at its split's position, though Hologres can only scan the present.
///
/// It scans, reads the binlog from that position to the end of the scan, and undoes those changes.
/// With no key they cannot be undone, so it moves the position up and tries for a quiet moment.
class Snapshot {
 public:
  Snapshot(Session& session, std::shared_ptr<const BoundPart> part, ShardSplit& split);

  /// Batches of the stored columns. The first comes when nothing more is needed of the server.
  std::vector<ChangeBatch> Poll(Deadline deadline);
  bool finished() const { return finished_; }

 private:
  void StartScan();
  void EndScan();
  void ReadOverlap(Deadline deadline);
  void EndOverlap();
  bool has_key() const { return !part_->columns.key.empty(); }

  Session& session_;
  std::shared_ptr<const BoundPart> part_;
  ShardSplit& split_;
  /// True of a row in the logical partitions that are read; not set if all are.
  Evaluator is_wanted_;
  int attempts_ = 0;
  std::optional<Rewinder> rewinder_;
  std::optional<ShardScan> scan_;
  std::optional<BinlogDecoder> overlap_decoder_;
  std::optional<ShardStream> overlap_;
  int64_t overlap_end_ = 0;
  Deadline give_up_;
  bool finished_ = false;
};

}  // namespace tailrace::hologres
