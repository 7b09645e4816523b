#pragma once

#include <fmt/format.h>

#include <utility>

#include "tailrace/error.h"

namespace tailrace {

template <typename... Args>
[[noreturn]] void Fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tailrace
