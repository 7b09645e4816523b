#pragma once

#include <optional>

#include "hologres/codec/conformer.h"
#include "hologres/scan/snapshot.h"

namespace tailrace::hologres {

/// Reads one scan or snapshot split, starting over after a failure while it has delivered no row.
class ScanReader {
 public:
  ScanReader(Session& session, ShardSplit split);

  const ShardSplit& split() const { return split_; }
  Polled Poll(Deadline deadline);

 private:
  void Start();
  Polled Advance(Deadline deadline);

  Session& session_;
  ShardSplit split_;
  Backoff backoff_;
  std::optional<Conformer> conformer_;
  /// At most one is set.
  std::optional<ShardScan> scan_;
  std::optional<Snapshot> snapshot_;
};

}  // namespace tailrace::hologres
