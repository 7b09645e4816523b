#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/int128.h"

// The Tunnel carries decimals as text, which may have an exponent and need not have the scale.
namespace tailrace::maxcompute {

/// The number times 10 to the `scale`, if that is whole and has at most 38 digits.
std::optional<Int128> ParseDecimal(std::string_view text, int scale);

/// The number with no exponent and at least `scale` fraction digits, however long it is.
std::optional<std::string> PlainDecimal(std::string_view text, int scale);

constexpr int kMaxDecimalText = 42;

/// Needs room for `kMaxDecimalText` bytes, and gives the end.
char* WriteDecimal(Int128 unscaled, int scale, char* out);

}  // namespace tailrace::maxcompute
