#pragma once

#include <functional>
#include <string_view>

#include "tailrace/value.h"

namespace tailrace::maxcompute {

/// From ranges such as "23:00 -> 01:00, 2026-10-01 22:00 -> 2026-10-01 23:00", a test of whether a
/// wall-clock time lies in one. A range holds its start and not its end.
std::function<bool(Timestamp)> ParseBlacklist(std::string_view text);

}  // namespace tailrace::maxcompute
