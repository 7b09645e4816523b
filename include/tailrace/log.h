#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "tailrace/export.h"

namespace tailrace {

enum class LogLevel : uint8_t {
  kInfo,     ///< Such as the checkpoint that a job goes on from.
  kWarning,  ///< Such as a retry, or a wait on another client.
};

/// It is called on the engine's threads, one call at a time, and must not block or throw.
using LogHandler = std::function<void(LogLevel level, std::string_view message)>;

/// Replaces the default handler, which writes warnings to standard error.
TAILRACE_EXPORT void SetLogHandler(LogHandler handler);

}  // namespace tailrace
