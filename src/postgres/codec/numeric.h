#pragma once

#include <array>
#include <cstdint>
#include <string>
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

/// From a column's type modifier. The scale may be negative, or exceed the precision.
DecimalShape ShapeOfNumeric(int32_t modifier);

/// A `numeric` times 10 to the scale. Throws `BadValue` unless that is whole and fits the
/// precision.
Int128 ParseBinaryNumeric(std::string_view bytes, DecimalShape shape);
Int128 ParseTextNumeric(std::string_view text, DecimalShape shape);

/// Appends `unscaled` over 10 to the scale, after its length.
void AppendBinaryNumeric(Int128 unscaled, int scale, std::string& out);

}  // namespace tailrace::postgres
