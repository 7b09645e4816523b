#pragma once

#include <array>
#include <cstddef>

namespace tailrace {

__extension__ using Int128 = __int128;

/// Up to the 38th, which is one more than any decimal's digits.
inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

}  // namespace tailrace
