#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include "core/wait.h"

namespace tailrace {

/// Carries control messages, in order, to one thread.
template <typename Message>
class Mailbox {
 public:
  void Post(Message message) {
    {
      const std::scoped_lock lock(mutex_);
      messages_.push_back(std::move(message));
    }
    posted_.notify_one();
  }

  /// Ends the current or the next wait.
  void Wake() {
    {
      const std::scoped_lock lock(mutex_);
      is_woken_ = true;
    }
    posted_.notify_one();
  }

  /// Nothing if the deadline passes first. Throws on a stop request.
  std::optional<Message> Take(Deadline deadline, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (Clock::now() < deadline) {
      posted_.wait_until(lock, stop, deadline, [&] { return is_woken_ || !messages_.empty(); });
    }
    is_woken_ = false;
    ThrowIfStopped(stop);
    if (messages_.empty()) return std::nullopt;
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<Message> messages_;
  bool is_woken_ = false;
};

}  // namespace tailrace
