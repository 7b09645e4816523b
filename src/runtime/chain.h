#pragma once

#include <memory>
#include <span>
#include <vector>

#include "operator/operator.h"
#include "runtime/channel.h"

namespace tailrace {

/// Operators that run back to back on one thread, and the channel that they feed.
class Chain {
 public:
  /// With `waits`, each batch of output waits for room. Otherwise the caller does, before it
  /// pushes.
  Chain(std::span<const PlanNode* const> nodes, Channel& output, const JobContext& context,
        bool waits);

  void Push(ChangeBatch batch) { Pass(0, std::move(batch)); }
  void Push(Barrier barrier) { output_.Push(barrier); }

  bool WaitForRoom(Deadline deadline, const std::stop_token& stop) const {
    return output_.WaitForRoom(deadline, stop);
  }

  /// True once no input can produce more output.
  bool finished() const;

 private:
  void Pass(size_t position, ChangeBatch batch);

  std::vector<std::unique_ptr<Operator>> operators_;
  Channel::Input output_;
  std::stop_token stop_;
  bool waits_;
};

}  // namespace tailrace
