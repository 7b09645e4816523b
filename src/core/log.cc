#include "core/log.h"

#include <iostream>
#include <mutex>
#include <utility>

#include "tailrace/log.h"

namespace tailrace {
namespace {

struct Logger {
  std::mutex mutex;
  LogHandler handler = [](LogLevel level, std::string_view text) {
    if (level == LogLevel::kWarning) std::cerr << "tailrace: " << text << '\n';
  };
};

// Never destroyed: a job may still be running while the process exits.
Logger& TheLogger() {
  static auto* const logger = new Logger;
  return *logger;
}

void Log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(TheLogger().mutex);
  if (TheLogger().handler) TheLogger().handler(level, message);
}

}  // namespace

void SetLogHandler(LogHandler handler) {
  const std::scoped_lock lock(TheLogger().mutex);
  TheLogger().handler = std::move(handler);
}

void LogInfo(std::string_view message) { Log(LogLevel::kInfo, message); }

void LogWarning(std::string_view message) { Log(LogLevel::kWarning, message); }

}  // namespace tailrace
