// Preloaded into a process, it kills that at the KILL_COUNT-th hand-over of the kind KILL_AT.

#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

bool IsFatal(std::string_view hand_over) {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing sets these.
  static const std::string_view kKind = std::getenv("KILL_AT");
  static std::atomic<int> left = std::stoi(std::getenv("KILL_COUNT"));
  // NOLINTEND(concurrency-mt-unsafe)
  return hand_over == kKind && --left == 0;
}

void Pass(std::string_view hand_over) {
  if (IsFatal(hand_over)) kill(getpid(), SIGKILL);
}

template <typename Function>
Function* Real(Function& /*replaced*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  const bool is_fatal = IsFatal("torn write");
  // A write within one sector, as the head's is, does not tear.
  const size_t part = is_fatal && offset > 0 ? size / 2 : size;
  const ssize_t written = Real(pwrite, "pwrite")(file, bytes, part, offset);
  if (is_fatal) kill(getpid(), SIGKILL);
  return written;
}

int fdatasync(int file) {
  Pass("before sync");
  const int result = Real(fdatasync, "fdatasync")(file);
  Pass("after sync");
  return result;
}

ssize_t send(int socket, const void* bytes, size_t size, int flags) {
  const std::string_view message(static_cast<const char*>(bytes), size);
  // Hologres commits each statement by itself.
  const bool commits = message.find("COMMIT") != std::string_view::npos ||
                       message.find("INSERT INTO") != std::string_view::npos;
  if (commits) Pass("before commit");
  const ssize_t sent = Real(send, "send")(socket, bytes, size, flags);
  if (commits) Pass("after commit");
  if (size > 5 && message[0] == 'd' && message[5] == 'r') Pass("confirm");
  return sent;
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
