#include "core/wait.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "tailrace/error.h"

namespace tailrace {
namespace {

/// Lets another thread interrupt this one's `poll`.
class Doorbell {
 public:
  Doorbell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (descriptor_ < 0) {
      throw Error(ErrorKind::kSetup,
                  "The process has too many open files. Raise ulimit -n: a binlog needs a "
                  "connection for each shard of each open partition.");
    }
  }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void Ring() const { eventfd_write(descriptor_, 1); }

  void Reset() const {
    eventfd_t rings = 0;
    eventfd_read(descriptor_, &rings);
  }

 private:
  int descriptor_;
};

timespec TimeUntil(Deadline deadline) {
  const int64_t nanos =
      std::max<int64_t>(0, std::chrono::nanoseconds(deadline - Clock::now()).count());
  return {.tv_sec = nanos / std::nano::den, .tv_nsec = nanos % std::nano::den};
}

}  // namespace

void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorKind::kCancelled, "The job was cancelled.");
}

void Sleep(Duration duration, const std::stop_token& stop) {
  WaitForSocket(-1, 0, Clock::now() + duration, stop);
}

bool WaitForSocket(int socket, int16_t events, Deadline deadline, const std::stop_token& stop) {
  std::vector<pollfd> sockets{{socket, events, 0}};
  return WaitForSockets(sockets, deadline, stop);
}

bool WaitForSockets(std::vector<pollfd>& sockets, Deadline deadline, const std::stop_token& stop) {
  thread_local const Doorbell kDoorbell;
  const Doorbell& doorbell = kDoorbell;  // This thread's, also when the callback runs on another.
  const std::stop_callback on_stop(stop, [&doorbell] { doorbell.Ring(); });
  while (true) {
    ThrowIfStopped(stop);
    sockets.push_back({doorbell.descriptor(), POLLIN, 0});
    const timespec timeout = TimeUntil(deadline);
    const int ready = ppoll(sockets.data(), sockets.size(), &timeout, nullptr);
    if (ready < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "poll");
    const bool rang = sockets.back().revents != 0;
    sockets.pop_back();
    if (ready >= 0 && !rang) return ready > 0;
    doorbell.Reset();
  }
}

}  // namespace tailrace
