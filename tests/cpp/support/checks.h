#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "core/wait.h"
#include "tailrace/error.h"

/// Expects `statement` to throw an error of the `ErrorKind` named `expected`.
#define EXPECT_FAILS(expected, ...)                                                              \
  EXPECT_THAT(([&] { __VA_ARGS__; }),                                                            \
              testing::Throws<tailrace::Error>(testing::Property("kind", &tailrace::Error::kind, \
                                                                 tailrace::ErrorKind::expected)))

namespace tailrace::test {

/// Long enough that only a hang exceeds it.
constexpr std::chrono::seconds kPatience(30);

/// Asks until `condition` holds. False if it never did.
template <typename Condition>
[[nodiscard]] bool Eventually(Condition condition) {
  for (const Deadline deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

}  // namespace tailrace::test
