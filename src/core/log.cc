#include "core/log.h"

#include <iostream>
#include <mutex>
#include <utility>

#include "tailrace/log.h"

namespace tailrace {
namespace {

struct Logger {
  std::mutex mutex;
  LogHandler handler = [](std::string_view text) { std::cerr << "tailrace: " << text << '\n'; };
};

// Never destroyed: a job may still be running while the process exits.
Logger& TheLogger() {
  static auto* const logger = new Logger;
  return *logger;
}

}  // namespace

void SetLogHandler(LogHandler handler) {
  const std::scoped_lock lock(TheLogger().mutex);
  TheLogger().handler = std::move(handler);
}

void LogWarning(std::string_view message) {
  const std::scoped_lock lock(TheLogger().mutex);
  if (TheLogger().handler) TheLogger().handler(message);
}

}  // namespace tailrace
