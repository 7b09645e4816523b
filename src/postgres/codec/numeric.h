#pragma once

#include <array>
#include <string_view>

namespace tailrace::postgres {

__extension__ using Int128 = __int128;

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

struct DecimalShape {
  int precision;
  int scale;
};

/// A `numeric` times 10 to the scale. Throws `BadValue` unless that is whole and fits the
/// precision.
Int128 ParseBinaryNumeric(std::string_view bytes, DecimalShape shape);
Int128 ParseTextNumeric(std::string_view text, DecimalShape shape);

}  // namespace tailrace::postgres
