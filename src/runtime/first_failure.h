#pragma once

#include <exception>
#include <functional>
#include <stop_token>

#include "core/wait.h"

namespace tailrace {

/// For threads that work together: the first exception of any stops them all, and is their failure.
class FirstFailure {
 public:
  explicit FirstFailure(const std::stop_token& parent = {}) : stop_(parent) {}

  std::stop_token stop() const { return stop_.token(); }
  void Stop() { stop_.Request(); }

  void Guard(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      // What is thrown after a stop request is its echo.
      if (stop_.Request()) failure_ = std::current_exception();
    }
  }

  /// Once the threads have been joined.
  void Rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  ChildStop stop_;
  std::exception_ptr failure_;
};

}  // namespace tailrace
