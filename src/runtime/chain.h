#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "operator/operator.h"
#include "runtime/wiring.h"

namespace tailrace {

/// The operators that run back to back on one thread, and its ends of the channels that they feed.
/// It branches where several steps read one.
class Chain {
 public:
  /// For a reader of these tables, which waits for room before it pushes.
  Chain(std::span<const PlanNode* const> reads, const Wiring& wiring, const JobContext& context);
  /// For a stage. Each batch of output waits for room, until `cancel`.
  Chain(const PlanNode& first, const Wiring& wiring, const JobContext& context,
        std::stop_token cancel);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain();

  void Push(Barrier barrier);
  /// True once no input can produce output that anything needs.
  bool finished() const;

  // For a reader.
  void Push(int table, const ChangeBatch& batch);
  bool WaitForRoom(Deadline deadline, const std::stop_token& stop) const;

  // For a stage.
  void Start();
  /// In place of `Start`, once its states have been restored.
  void Resume();
  /// In place of `Start`, if an earlier run gave all its output.
  void Skip();
  void Push(Side side, const ChangeBatch& batch);
  /// That input is whole. With the last, so is the output, and its channels close.
  void End(Side side);
  bool has_ended(Side side) const;
  /// Several times a second.
  void ExpireState();
  /// A step's states are numbered from zero.
  void ForEachState(const std::function<void(const PlanNode&, int, KeyedState&)>& visit);

 private:
  class Link;

  const Wiring& wiring_;
  const JobContext& context_;
  const std::optional<std::stop_token> cancel_;
  /// Each after the one that feeds it.
  std::vector<Link*> links_;
  std::vector<std::unique_ptr<Link>> heads_;
};

}  // namespace tailrace
