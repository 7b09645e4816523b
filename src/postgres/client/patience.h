#pragma once

#include <stop_token>
#include <string_view>

#include "core/fail.h"
#include "core/wait.h"

namespace tailrace::postgres {

/// How long to wait on a silent server.
struct Patience {
  std::stop_token stop;
  Duration timeout = kForever;
  /// The option that sets the time-out.
  std::string_view option = {};

  [[noreturn]] void GiveUp() const {
    Fail(ErrorKind::kTimedOut,
         "The server made no progress for {:g} s. It may be waiting for a lock or another "
         "transaction; if it needs longer, raise {}.",
         InSeconds(timeout), option);
  }
};

}  // namespace tailrace::postgres
