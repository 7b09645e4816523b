#pragma once

#include <fmt/format.h>

#include <random>
#include <string>

namespace tailrace {

/// Sixteen hexadecimal digits that no other job is expected to draw.
inline std::string RandomName() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace tailrace
