#pragma once

#include <functional>
#include <string_view>

#include "tailrace/export.h"

namespace tailrace {

/// Receives warnings, such as a retry or a wait on another client. It is called on the engine's
/// threads, one call at a time, and must not block or throw.
using LogHandler = std::function<void(std::string_view message)>;

/// Replaces the default handler, which writes to standard error.
TAILRACE_EXPORT void SetLogHandler(LogHandler handler);

}  // namespace tailrace
