#include <absl/strings/ascii.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_scalar.h>

#include <cmath>

#include "core/schema.h"
#include "postgres/codec/fit.h"
#include "postgres/codec/numeric.h"

namespace tailrace::postgres {
namespace {

using Id = DataType::Id;

/// Zero for 1, 2 for 0.25, -2 for 1200. Nothing for zero, and for what is not a number.
std::optional<int64_t> DecimalPlaces(std::string_view text) {
  const size_t end = std::min(text.find_first_of("eE"), text.size());
  const size_t last = text.substr(0, end).find_last_of("123456789");
  if (last == std::string_view::npos) return std::nullopt;
  const auto point = static_cast<int64_t>(std::min(text.find('.'), end));
  std::string_view exponent = text.substr(std::min(end + 1, text.size()));
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  const auto digit = static_cast<int64_t>(last);
  return digit - point + (digit < point ? 1 : 0) - ParseNumber<int32_t>(exponent).value_or(0);
}

std::string SignificantDigits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char letter) { return !absl::ascii_isdigit(letter); });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

template <typename Float>
Fit KeepingDigits() {
  return CheckEachText([](std::string_view text) {
    text = Trim(text);
    const auto number = ParseNumber<Float>(text.substr(text.starts_with('+') ? 1 : 0));
    if (number && SignificantDigits(fmt::to_string(*number)) != SignificantDigits(text))
      FailTooPrecise();
  });
}

}  // namespace

Fit NumericAsText(const PgType& column, const FitRules& rules) {
  if (column.modifier < 0 || rules.rounds) return CastTo(DataType::String());
  return Then(CastTo(DataType::String()),
              CheckEachText([scale = ShapeOfNumeric(column.modifier).scale](auto text) {
                if (DecimalPlaces(Trim(text)).value_or(scale) > scale) FailTooPrecise();
              }));
}

Fit ToNumeric(const DataType& source, const PgType& column, const FitRules& rules) {
  if (FamilyOf(source) == TypeFamily::kExactNumber) {
    if (column.modifier < 0) {
      return CastTo(source.id() == Id::kDecimal ? source.Nullable() : DataType::Decimal(19, 0));
    }
    const int scale = ShapeOfNumeric(column.modifier).scale;
    const DataType stored = InferType({"", Scalar::kNumeric, column.modifier});
    if (stored.id() == Id::kDecimal && source.scale() <= scale) return CastTo(stored);
  }
  return NumericAsText(column, rules);
}

Fit ToInteger(const DataType& type, const FitRules& rules) {
  if (!rules.rounds) return CastTo(type);
  return {type, [type](const ArrayPtr& values) {
            const arrow::compute::RoundOptions away(
                0, arrow::compute::RoundMode::HALF_TOWARDS_INFINITY);
            return CastExactly(CallKernel("round", {values}, &away).make_array(), type);
          }};
}

Fit ToFloat(const DataType& source, Scalar scalar, const FitRules& rules) {
  Fit wide = CastTo(DataType::Float64());
  if (rules.rounds && FamilyOf(source) != TypeFamily::kFloat)
    wide = Then(CastTo(DataType::String()), wide);
  if (scalar == Scalar::kFloat8) return wide;
  if (source.id() == Id::kFloat32) return CastTo(DataType::Float32());
  const auto narrow = [rounds = rules.rounds](double number) {
    const auto rounded = static_cast<float>(number);
    if (rounded == number || std::isnan(number)) return rounded;
    if (std::isinf(rounded)) Fail(ErrorKind::kData, "it is out of range");
    // 0.1 is not the same number in 32 bits, but reads back as it was written.
    if (!rounds && ParseNumber<double>(fmt::to_string(rounded)) != number) FailTooPrecise();
    return rounded;
  };
  return Then(wide,
              EachValue<arrow::DoubleArray, arrow::FloatBuilder>(DataType::Float32(), narrow));
}

Fit FloatAsText(Scalar scalar) {
  return scalar == Scalar::kFloat4 ? KeepingDigits<float>() : KeepingDigits<double>();
}

}  // namespace tailrace::postgres
