#pragma once

#include <atomic>
#include <exception>
#include <future>

#include "core/wait.h"

namespace tailrace {

/// A point in a job's life, such as its start, that other threads wait for. Thread-safe.
class Milestone {
 public:
  /// The job has reached it, or never will. Only the first call counts.
  void Settle(const std::exception_ptr& failure = nullptr) {
    if (is_settled_.exchange(true)) return;
    failure ? outcome_.set_exception(failure) : outcome_.set_value();
  }

  bool is_settled() const { return is_settled_; }

  /// False at the deadline. Throws the failure that came first.
  bool Wait(Deadline deadline) const {
    if (settled_.wait_until(deadline) == std::future_status::timeout) return false;
    settled_.get();
    return true;
  }

 private:
  std::atomic<bool> is_settled_ = false;
  std::promise<void> outcome_;
  const std::shared_future<void> settled_ = outcome_.get_future();
};

}  // namespace tailrace
