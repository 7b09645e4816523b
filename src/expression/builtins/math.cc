#include <cmath>
#include <numbers>

#include "expression/builtins/decimal.h"
#include "expression/builtins/kernel.h"
#include "expression/builtins/temporal.h"

namespace tailrace {
namespace {

/// Of doubles, by Arrow's unchecked kernel, which gives NaN and infinities as Java does.
Builtin ByArrow(std::string_view name, size_t count, const std::string& kernel) {
  return {name, count, count, [=](Binder& call) {
            for (size_t i = 0; i < count; ++i) call.Double(i);
            return Implementation{DataType::Float64(), ArrowKernel(kernel)};
          }};
}

Builtin OfDouble(std::string_view name, double (*function)(double)) {
  return {name, 1, 1, [=](Binder& call) {
            call.Double(0);
            return EachRow(DataType::Float64(), [=](double number) { return function(number); });
          }};
}

Builtin Constant(std::string_view name, double value) {
  return {name, 0, 0,
          [=](Binder&) { return WithDefaults(Unchanged(DataType::Float64()), 1, {value}); }};
}

/// Unlike C's, it is NaN for 1 to the power of NaN or of infinity.
double JavaPower(double base, double exponent) {
  return std::abs(base) == 1 && !std::isfinite(exponent) ? NAN : std::pow(base, exponent);
}

Implementation BindPower(Binder& call) {
  call.Double(0);
  call.Double(1);
  return EachRow(DataType::Float64(), [](double base, double n) { return JavaPower(base, n); });
}

Implementation BindLog(Binder& call) {
  for (size_t i = 0; i < call.size(); ++i) call.Double(i);
  if (call.size() == 1) return {DataType::Float64(), ArrowKernel("ln")};
  return EachRow(DataType::Float64(),
                 [](double base, double number) { return std::log(number) / std::log(base); });
}

Implementation BindSign(Binder& call) {
  const DataType type = call.Number(0);
  if (IsInteger(type))
    return EachRow(type, [](int64_t number) { return std::clamp<int64_t>(number, -1, 1); });
  if (!IsDecimal(type)) {
    return EachRow(type,
                   [](double n) { return n == 0 || std::isnan(n) ? n : std::copysign(1, n); });
  }
  const auto sign = [type](Int128 number) {
    if (number != 0 && WholeDigits(type) == 0) FailOverflow(type);
    return std::clamp<Int128>(number, -1, 1) * kPowersOfTen[type.scale()];
  };
  return Fallible(EachRow(type, sign), WholeDigits(type) == 0);
}

Implementation BindWhole(Rounding rounding, Binder& call) {
  if (call.size() == 2) return BindWholeUnit(call, rounding == Rounding::kCeiling);
  const DataType type = call.Number(0);
  if (IsInteger(type)) return Unchanged(type);
  if (!IsDecimal(type)) return {type, ArrowKernel(rounding == Rounding::kFloor ? "floor" : "ceil")};
  return EachRow(DataType::Decimal(type.precision(), 0), [=, scale = type.scale()](Int128 number) {
    return Shift(number, -scale, rounding);
  });
}

/// A double is rounded as its shortest digits are, so that 1.005 gives 1.01.
double RoundDouble(double number, int64_t places, Rounding rounding) {
  constexpr int64_t kBeyondAnyDouble = 400;
  const auto scale = static_cast<int>(std::clamp(places, -kBeyondAnyDouble, kBeyondAnyDouble));
  const auto digits = DoubleToDecimal(number, scale, rounding);
  if (!digits) return number;  // It is not finite, or has no digits so far to the right.
  if (scale >= 0) return DecimalToDouble(*digits, scale);
  return ParseNumber<double>(FormatDecimal(*digits, 0) + 'e' + std::to_string(-scale))
      .value_or(number * INFINITY);
}

/// Rounds digits of scale `from` to `places`, and gives them the scale of `type`.
Int128 RoundDigits(Int128 number, int from, int64_t places, Rounding rounding,
                   const DataType& type) {
  places = std::clamp<int64_t>(places, -2 * int64_t{DataType::kMaxDecimalPrecision}, from);
  const auto result = Shift(Shift(number, places - from, rounding).value(), type.scale() - places);
  if (!result || !HasAtMost(type.precision(), *result)) FailOverflow(type);
  return *result;
}

DataType RoundedType(const DataType& decimal, int64_t places) {
  if (places >= decimal.scale()) return decimal;
  const int scale = static_cast<int>(std::max<int64_t>(places, 0));
  return BoundedDecimal(WholeDigits(decimal) + 1, scale);
}

Implementation BindRoundTo(Rounding rounding, Binder& call) {
  const DataType type = call.Number(0);
  if (call.size() == 2) call.Integer(1);
  if (IsDecimal(type)) {
    const int64_t places = call.size() == 2 ? call.ConstantInteger(1) : 0;
    const DataType rounded = RoundedType(type, places);
    const auto round = [=, scale = type.scale()](Int128 number) {
      return RoundDigits(number, scale, places, rounding, rounded);
    };
    return Fallible(EachRow(rounded, round), places < 0);
  }
  if (!IsInteger(type)) {
    const auto round = [=](double n, int64_t places) { return RoundDouble(n, places, rounding); };
    return WithDefaults(EachRow(type, round), 2, {0});
  }
  const auto round = [=, wide = DataType::Decimal(DataType::kMaxDecimalPrecision, 0),
                      limit = IntegerLimit(type)](int64_t number, int64_t places) {
    const Int128 result = RoundDigits(number, 0, places, rounding, wide);
    if (result < -limit || result >= limit) FailOverflow(type);
    return static_cast<int64_t>(result);
  };
  return Fallible(WithDefaults(EachRow(type, round), 2, {0}), rounding == Rounding::kHalfUp);
}

}  // namespace

std::vector<Builtin> MathBuiltins() {
  using std::numbers::pi;
  return {
      ByArrow("ACOS", 1, "acos"),
      ByArrow("ASIN", 1, "asin"),
      ByArrow("ATAN", 1, "atan"),
      ByArrow("ATAN2", 2, "atan2"),
      ByArrow("COS", 1, "cos"),
      ByArrow("COSH", 1, "cosh"),
      ByArrow("EXP", 1, "exp"),
      ByArrow("LN", 1, "ln"),
      ByArrow("LOG10", 1, "log10"),
      ByArrow("SIN", 1, "sin"),
      ByArrow("SINH", 1, "sinh"),
      ByArrow("TAN", 1, "tan"),
      ByArrow("TANH", 1, "tanh"),
      OfDouble("COT", [](double angle) { return 1 / std::tan(angle); }),
      OfDouble("DEGREES", [](double angle) { return angle * (180 / pi); }),
      OfDouble("RADIANS", [](double angle) { return angle * (pi / 180); }),
      OfDouble("LOG2", [](double number) { return std::log(number) / std::numbers::ln2; }),
      // Flink takes the power of a half, which differs from the root for -0 and -infinity.
      OfDouble("SQRT",
               [](double n) { return std::sqrt(n == 0 || std::isinf(n) ? std::abs(n) : n); }),
      Constant("E", std::numbers::e),
      Constant("PI", pi),
      {"POWER", 2, 2, BindPower},
      {"LOG", 1, 2, BindLog},
      {"SIGN", 1, 1, BindSign},
      {"FLOOR", 1, 2, std::bind_front(BindWhole, Rounding::kFloor)},
      {"CEIL", 1, 2, std::bind_front(BindWhole, Rounding::kCeiling)},
      {"CEILING", 1, 2, std::bind_front(BindWhole, Rounding::kCeiling)},
      {"ROUND", 1, 2, std::bind_front(BindRoundTo, Rounding::kHalfUp)},
      {"TRUNCATE", 1, 2, std::bind_front(BindRoundTo, Rounding::kTowardZero)},
  };
}

}  // namespace tailrace
