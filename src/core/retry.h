#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>
#include <utility>

#include "core/metrics.h"
#include "core/wait.h"
#include "tailrace/error.h"

namespace tailrace {

struct RetryPolicy {
  int64_t count = 0;
  /// The n-th retry waits n steps.
  Duration step{};
  /// The option that sets `count`.
  std::string_view option = "retry_count";
  /// Where retries are counted, if anywhere.
  std::shared_ptr<Metrics> metrics = nullptr;
};

/// Counts the failures of one activity since it last made progress.
class Backoff {
 public:
  Backoff(RetryPolicy policy, std::stop_token stop)
      : policy_(std::move(policy)), stop_(std::move(stop)) {}

  /// True for a connection failure on which no other `Backoff` has given up.
  static bool MayPass(const Error& error);

  /// How long to wait before trying again. Throws if the retries are used up.
  Duration DelayAfter(const Error& failure);
  void WaitAfter(const Error& failure) { Sleep(DelayAfter(failure), stop_); }
  /// Counts a retry that is made however many came before.
  void CountRetry() const;

  /// Forgets earlier failures, and makes the next retry immediate.
  void NoteProgress() {
    retries_ = 0;
    progressed_ = true;
  }

  /// Calls `attempt` until it returns, or throws an error that will not pass.
  template <typename Attempt>
  auto Run(Attempt attempt) {
    while (true) {
      try {
        return attempt();
      } catch (const Error& error) {
        if (!MayPass(error)) throw;
        WaitAfter(error);
      }
    }
  }

 private:
  RetryPolicy policy_;
  std::stop_token stop_;
  int64_t retries_ = 0;
  bool progressed_ = false;
};

}  // namespace tailrace
