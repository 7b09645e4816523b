#include "expression/builtins/decimal.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <arrow/util/basic_decimal.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace tailrace {
namespace {

constexpr int kMaxDigits = DataType::kMaxDecimalPrecision;

// Each operation tries 128 bits first, which nearly always suffice.
using Int256 = arrow::BasicDecimal256;

Int256 Wide(Int128 number, int places = 0) {
  const arrow::BasicDecimal128 narrow(static_cast<int64_t>(number >> 64),
                                      static_cast<uint64_t>(number));
  return Int256(narrow).IncreaseScaleBy(places);
}

/// The quotient. Arrow's own rounding is wrong for some scales past 38.
std::optional<Int128> Narrow(const Int256& dividend, const Int256& divisor = 1) {
  const Int256 twice = Int256::Abs(dividend) * 2;
  const Int256 size = (twice + Int256::Abs(divisor)) / (Int256::Abs(divisor) * 2);
  if (!size.FitsInPrecision(kMaxDigits)) return std::nullopt;
  const auto words = size.little_endian_array();
  const Int128 magnitude = (Int128{words[1]} << 64) | words[0];
  return dividend.IsNegative() == divisor.IsNegative() ? magnitude : -magnitude;
}

Int128 Magnitude(Int128 number) { return number < 0 ? -number : number; }

Int128 Divide(Int128 dividend, Int128 divisor, Rounding rounding) {
  const Int128 quotient = dividend / divisor;
  const Int128 rest = Magnitude(dividend - (quotient * divisor));
  const int sign = (dividend < 0) == (divisor < 0) ? 1 : -1;
  if (rest == 0 || rounding == Rounding::kTowardZero) return quotient;
  const bool away = rounding == Rounding::kHalfUp ? rest >= Magnitude(divisor) - rest
                                                  : (sign > 0) == (rounding == Rounding::kCeiling);
  return away ? quotient + sign : quotient;
}

/// From 0 for the narrowest.
int RankOf(const DataType& integer) {
  return static_cast<int>(integer.id()) - static_cast<int>(DataType::Id::kInt8);
}

bool AreDigits(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isdigit); }

}  // namespace

DataType AsDecimal(const DataType& exact) {
  constexpr std::array kDigits{3, 5, 10, 19};
  if (IsDecimal(exact)) return exact;
  return DataType::Decimal(kDigits.at(RankOf(exact)), 0);
}

Int128 IntegerLimit(const DataType& integer) {
  constexpr std::array<Int128, 4> kGreatest{INT8_MAX, INT16_MAX, INT32_MAX, INT64_MAX};
  return kGreatest.at(RankOf(integer)) + 1;
}

DataType BoundedDecimal(int whole_digits, int scale) {
  if (whole_digits + scale <= kMaxDigits)
    return DataType::Decimal(std::max(whole_digits + scale, 1), scale);
  return DataType::Decimal(kMaxDigits, std::max(kMaxDigits - whole_digits, std::min(scale, 6)));
}

std::optional<Int128> Shift(Int128 number, int64_t places, Rounding rounding) {
  if (places == 0 || number == 0) return number;
  if (places < -kMaxDigits) return Divide(number < 0 ? -1 : 1, 10, rounding);
  if (places < 0) return Divide(number, kPowersOfTen[static_cast<int>(-places)], rounding);
  if (places > kMaxDigits || !HasAtMost(kMaxDigits - static_cast<int>(places), number))
    return std::nullopt;
  return number * kPowersOfTen[static_cast<int>(places)];
}

std::optional<Int128> AddDecimals(Int128 left, Int128 right, Scales scales) {
  const int scale = std::max(scales.left, scales.right);
  const auto first = Shift(left, scale - scales.left);
  const auto second = Shift(right, scale - scales.right);
  if (Int128 sum = 0; first && second && !__builtin_add_overflow(*first, *second, &sum))
    return Shift(sum, scales.result - scale);
  return Narrow(Wide(left, scale - scales.left) + Wide(right, scale - scales.right),
                Wide(1, scale - scales.result));
}

std::optional<Int128> MultiplyDecimals(Int128 left, Int128 right, Scales scales) {
  const int excess = scales.left + scales.right - scales.result;
  if (Int128 product = 0; !__builtin_mul_overflow(left, right, &product))
    return Shift(product, -excess);
  return Narrow(Wide(left) * Wide(right), Wide(1, excess));
}

std::optional<Int128> DivideDecimals(Int128 left, Int128 right, Scales scales) {
  const int places = scales.result + scales.right - scales.left;
  if (const auto dividend = Shift(left, places)) return Divide(*dividend, right, Rounding::kHalfUp);
  // A dividend of more than 76 digits has a quotient of more than 38.
  if (places > kMaxDigits && !HasAtMost((2 * kMaxDigits) - places, left)) return std::nullopt;
  return Narrow(Wide(left, places), Wide(right));
}

std::optional<Int128> RemainderOfDecimals(Int128 left, Int128 right, Scales scales) {
  const int scale = std::max(scales.left, scales.right);
  const auto dividend = Shift(left, scale - scales.left);
  const auto divisor = Shift(right, scale - scales.right);
  if (dividend && divisor) return *dividend % *divisor;
  const Int256 first = Wide(left, scale - scales.left);
  const Int256 second = Wide(right, scale - scales.right);
  return Narrow(first + -(first / second * second));
}

std::optional<Int128> ParseDecimal(std::string_view text, int scale, Rounding rounding) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t exponent = 0;
  if (const size_t marker = text.find_first_of("eE"); marker != std::string_view::npos) {
    const std::string_view power = text.substr(marker + 1);
    const auto parsed = ParseNumber<int32_t>(power.substr(power.starts_with('+') ? 1 : 0));
    if (!parsed || power.starts_with("+-")) return std::nullopt;
    exponent = *parsed;
    text = text.substr(0, marker);
  }
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  if ((whole.empty() && fraction.empty()) || !AreDigits(whole) || !AreDigits(fraction))
    return std::nullopt;

  // Digits past those that are kept count only for the rounding, which the first of them decides.
  int64_t wanted = std::ssize(whole) + exponent + scale;
  Int128 number = 0;
  for (const char digit : text) {
    if (digit == '.') continue;
    if (wanted <= 0) {
      if (wanted == 0 && digit >= '5' && rounding == Rounding::kHalfUp) ++number;
      wanted = 0;
      break;
    }
    if (!HasAtMost(kMaxDigits - 1, number)) return std::nullopt;
    number = (number * 10) + (digit - '0');
    --wanted;
  }
  return Shift(is_negative ? -number : number, wanted);
}

std::string FormatDecimal(Int128 number, int scale) {
  std::string digits = fmt::format("{:0{}}", Magnitude(number), scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return number < 0 ? '-' + digits : digits;
}

std::optional<Int128> DoubleToDecimal(double number, int scale, Rounding rounding) {
  if (rounding == Rounding::kHalfUp && scale >= 0 && scale <= 18) {
    // Below 2^40 this product is off by less than 0.001, which matters only near a half.
    const double scaled = number * static_cast<double>(static_cast<int64_t>(kPowersOfTen[scale]));
    const double nearest = std::rint(scaled);
    if (std::abs(scaled) < 0x1p40 && std::abs(scaled - nearest) < 0.499)
      return static_cast<int64_t>(nearest);
  }
  std::array<char, 32> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  return ParseDecimal({digits.data(), end}, scale, rounding);
}

double DecimalToDouble(Int128 number, int scale) {
  // Both of these are exact as doubles, so their quotient is rounded once.
  if (Magnitude(number) < (Int128{1} << 53) && scale <= 18) {
    return static_cast<double>(static_cast<int64_t>(number)) /
           static_cast<double>(static_cast<int64_t>(kPowersOfTen[scale]));
  }
  return ParseNumber<double>(FormatDecimal(number, scale)).value();
}

}  // namespace tailrace
