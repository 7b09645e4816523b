#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <vector>

// Waits that a stop request ends at once, by throwing an error of kind kCancelled.
namespace tailrace {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Duration = Clock::duration;

/// Stands for "no limit", and can still be added to a time.
constexpr std::chrono::milliseconds kForever = std::chrono::years(100);

/// A user's number of milliseconds, of which the largest mean forever.
inline Duration Milliseconds(int64_t count) {
  return std::min(std::chrono::milliseconds(count), kForever);
}

inline double InSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

void ThrowIfStopped(const std::stop_token& stop);

void Sleep(Duration duration, const std::stop_token& stop);

/// Waits for one of `poll`'s `events` on the socket. False if the deadline came first.
bool WaitForSocket(int socket, int16_t events, Deadline deadline, const std::stop_token& stop);

/// The same for several, whose `revents` are filled in.
bool WaitForSockets(std::vector<pollfd>& sockets, Deadline deadline, const std::stop_token& stop);

/// Stops when its parent does, or by itself.
class ChildStop {
 public:
  explicit ChildStop(const std::stop_token& parent) : forward_(parent, Forward{source_}) {}

  std::stop_token token() const { return source_.get_token(); }
  /// True for the request that stops it.
  bool Request() { return source_.request_stop(); }

 private:
  struct Forward {
    void operator()() const { source.request_stop(); }
    std::stop_source source;
  };

  std::stop_source source_;
  std::stop_callback<Forward> forward_;
};

/// Says yes once per interval.
class Periodic {
 public:
  explicit Periodic(Duration interval) : interval_(interval) {}

  bool Due() {
    if (Clock::now() < next_) return false;
    Postpone(interval_);
    return true;
  }

  void Postpone(Duration delay) { next_ = Clock::now() + delay; }

  Deadline next() const { return next_; }

 private:
  Duration interval_;
  Deadline next_ = Clock::now() + interval_;
};

}  // namespace tailrace
