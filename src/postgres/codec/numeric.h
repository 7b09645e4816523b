#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/int128.h"

namespace tailrace::postgres {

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
