#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>

#include "core/wait.h"

namespace tailrace {

/// For threads that work together: the first exception of any stops them all, and is their failure.
class FirstFailure {
 public:
  explicit FirstFailure(const std::stop_token& parent = {}) : stop_(parent) {}

  std::stop_token stop() const { return stop_.token(); }
  void Stop() { stop_.Request(); }

  /// False if `work` throws. That is no failure once `expected` has been requested.
  bool Guard(const std::function<void()>& work, const std::stop_token& expected = {}) {
    try {
      work();
      return true;
    } catch (...) {
      // What is thrown after a stop request is its echo.
      const std::scoped_lock lock(mutex_);
      if (!expected.stop_requested() && stop_.Request()) failure_ = std::current_exception();
      return false;
    }
  }

  /// Null while there is none.
  std::exception_ptr get() const {
    const std::scoped_lock lock(mutex_);
    return failure_;
  }

  void Rethrow() const {
    if (const std::exception_ptr failure = get()) std::rethrow_exception(failure);
  }

 private:
  ChildStop stop_;
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace tailrace
