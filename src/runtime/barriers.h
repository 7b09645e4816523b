#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "connector/source.h"

namespace tailrace {

/// Numbers a job's barriers. Every source sends each, and it is complete once every consumer has
/// delivered the rows before it. One is under way at a time, or they would pile up behind a
/// consumer that pauses. Thread-safe.
class Barriers {
 public:
  explicit Barriers(size_t consumers) : delivered_(consumers) {}

  /// None starts before this, as each channel must know all its inputs. `on_change` is called
  /// when one starts or completes.
  void Open(std::function<void()> on_change);

  /// Starts the next, if this is the last that started and it is complete.
  void StartAfter(CheckpointId checkpoint);
  void OnDelivered(size_t consumer, CheckpointId checkpoint);
  /// The consumer has delivered all its rows, and holds up no barrier again.
  void Retire(size_t consumer) { OnDelivered(consumer, kRetired); }

  CheckpointId started() const { return started_; }
  CheckpointId completed() const { return completed_; }

 private:
  static constexpr CheckpointId kRetired = INT64_MAX;

  std::mutex mutex_;  // Guards all changes.
  std::function<void()> on_change_;
  std::vector<CheckpointId> delivered_;
  std::atomic<CheckpointId> started_ = 0;
  std::atomic<CheckpointId> completed_ = 0;
};

}  // namespace tailrace
