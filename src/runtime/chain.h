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
  Chain(std::span<const PlanNode* const> nodes, Channel& output);

  void Push(ChangeBatch batch);
  void Push(Barrier barrier) { output_.Push(barrier); }

  bool WaitForRoom(Deadline deadline, const std::stop_token& stop) const {
    return output_.WaitForRoom(deadline, stop);
  }

  /// True once no input can produce more output.
  bool finished() const;

 private:
  std::vector<std::unique_ptr<Operator>> operators_;
  Channel::Input output_;
};

}  // namespace tailrace
