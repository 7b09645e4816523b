#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/int128.h"
#include "tailrace/data_type.h"

// Exact numbers as Flink computes them. A decimal is its digits without the point. Rounding is half
// away from zero, and a result that does not fit 38 digits is nothing.
namespace tailrace {

inline bool IsInteger(const DataType& type) {
  return type.id() >= DataType::Id::kInt8 && type.id() <= DataType::Id::kInt64;
}
inline bool IsNumber(const DataType& type) {
  return type.id() >= DataType::Id::kInt8 && type.id() <= DataType::Id::kDecimal;
}
inline bool IsDecimal(const DataType& type) { return type.id() == DataType::Id::kDecimal; }
inline int WholeDigits(const DataType& decimal) { return decimal.precision() - decimal.scale(); }

/// The decimal type that holds every value of an exact one.
DataType AsDecimal(const DataType& exact);
/// One more than the type's greatest value.
Int128 IntegerLimit(const DataType& integer);
/// Past 38 digits, the scale gives way, but not below 6.
DataType BoundedDecimal(int whole_digits, int scale);

inline bool HasAtMost(int digits, Int128 number) {
  return number < kPowersOfTen[digits] && number > -kPowersOfTen[digits];
}

enum class Rounding : uint8_t { kHalfUp, kTowardZero, kFloor, kCeiling };

/// Times ten to the power of `places`, which may be negative.
std::optional<Int128> Shift(Int128 number, int64_t places, Rounding rounding = Rounding::kHalfUp);

/// The scales of an operation's operands and result.
struct Scales {
  int left;
  int right;
  int result;
};

std::optional<Int128> AddDecimals(Int128 left, Int128 right, Scales scales);
std::optional<Int128> MultiplyDecimals(Int128 left, Int128 right, Scales scales);
// For these two, `right` is not 0.
std::optional<Int128> DivideDecimals(Int128 left, Int128 right, Scales scales);
std::optional<Int128> RemainderOfDecimals(Int128 left, Int128 right, Scales scales);

/// From digits with an optional sign, point and exponent.
std::optional<Int128> ParseDecimal(std::string_view text, int scale,
                                   Rounding rounding = Rounding::kHalfUp);
std::string FormatDecimal(Int128 number, int scale);

/// A double means its shortest digits.
std::optional<Int128> DoubleToDecimal(double number, int scale,
                                      Rounding rounding = Rounding::kHalfUp);
/// The nearest.
double DecimalToDouble(Int128 number, int scale);

}  // namespace tailrace
