#include "postgres/codec/value_fitter.h"

#include <absl/strings/ascii.h>
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_scalar.h>

#include <cmath>
#include <numeric>
#include <regex>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "postgres/codec/numeric.h"
#include "postgres/codec/spelling.h"

namespace tailrace::postgres {
namespace {

using Id = DataType::Id;

struct Fit {
  DataType type;
  std::function<ArrayPtr(const ArrayPtr&)> apply;
};

[[noreturn]] void FailTooPrecise() {
  Fail(ErrorKind::kData,
       "it has more digits than the column keeps. Round it first, or set "
       "'sink.round-values.enabled' in extra_options");
}

Fit CastTo(const DataType& type) {
  return {type, [type](const ArrayPtr& values) { return CastExactly(values, type); }};
}

Fit Then(Fit first, Fit second) {
  return {std::move(second.type),
          [before = std::move(first.apply), after = std::move(second.apply)](const auto& values) {
            return after(before(values));
          }};
}

template <typename From, typename Builder, typename Convert>
Fit EachValue(const DataType& type, Convert convert) {
  return {type, [type, convert](const ArrayPtr& values) -> ArrayPtr {
            Builder builder(ToArrow(type), Pool());
            for (const auto value : static_cast<const From&>(*values)) {
              Check(value ? builder.Append(convert(*value)) : builder.AppendNull());
            }
            return Unwrap(builder.Finish());
          }};
}

template <typename Convert>
Fit EachText(Convert convert) {
  return EachValue<arrow::StringArray, arrow::StringBuilder>(DataType::String(), convert);
}

template <typename Judge>
Fit CheckEachText(Judge judge) {
  return {DataType::String(), [judge](const ArrayPtr& values) {
            for (const auto text : static_cast<const arrow::StringArray&>(*values)) {
              if (text) judge(*text);
            }
            return values;
          }};
}

// Numbers.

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

std::string SignificantDigits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char letter) { return !absl::ascii_isdigit(letter); });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

template <typename Float>
Fit FloatAsText() {
  return CheckEachText([](std::string_view text) {
    text = Trim(text);
    const auto number = ParseNumber<Float>(text.substr(text.starts_with('+') ? 1 : 0));
    if (number && SignificantDigits(fmt::to_string(*number)) != SignificantDigits(text))
      FailTooPrecise();
  });
}

// Dates and times.

/// Fits counts of ticks to a column's microseconds.
class MomentFitter {
 public:
  MomentFitter(const PgType& column, const FitRules& rules)
      : scalar_(column.scalar),
        step_(scalar_ == Scalar::kDate
                  ? kMicrosPerDay
                  : static_cast<int64_t>(
                        kPowersOfTen[column.modifier < 0 ? 0 : 6 - column.modifier])),
        rules_(rules) {}

  bool keeps_micros() const { return step_ == 1; }
  bool is_instant() const { return scalar_ == Scalar::kTimestampTz; }

  int64_t FromNanos(int64_t nanos) const { return Round(nanos, 1000) / 1000; }

  int64_t operator()(int64_t micros, bool from_instant) const {
    if (from_instant && !is_instant()) {
      const auto wall_clock = rules_.zone.ToWallClock({micros});
      if (!wall_clock) Fail(ErrorKind::kData, "it is out of range");
      micros = wall_clock->micros;
    } else if (!from_instant && is_instant()) {
      const auto instant = rules_.zone.ToInstant({micros});
      if (!instant) {
        Fail(ErrorKind::kData, "table.local-time-zone ({}) skips or repeats that time",
             rules_.zone.name());
      }
      micros = instant->micros;
    }
    return Round(micros, step_);
  }

  /// Spells the text anew, so that no setting of the server's decides what it means.
  std::string FromText(std::string_view text) const {
    static const std::regex kBeyondIso(
        R"(-?infinity|24:00(:00)?|\d{4}-[-\d :.+]{5,32} BC|\d{5,7}-[-\d :.+]{5,32})");
    if (scalar_ == Scalar::kTime) {
      if (const auto time = ParseTime(text))
        return tailrace::Format(Time{(*this)(time->micros, false)});
    } else if (const auto wall_clock = ParseTimestamp(text)) {
      return SpellMoment((*this)(wall_clock->micros, false));
    } else if (const auto instant = ParseInstant(text)) {
      return SpellMoment((*this)(instant->micros, true));
    }
    if (text.size() < 64 && std::regex_match(text.begin(), text.end(), kBeyondIso))
      return std::string(text);
    Fail(ErrorKind::kData, "it is not in the form of 2026-01-15 23:59:59+08:00, or a part of that");
  }

 private:
  int64_t Round(int64_t ticks, int64_t step) const {
    const int64_t rest = ((ticks % step) + step) % step;
    if (rest == 0) return ticks;
    if (scalar_ == Scalar::kDate) Fail(ErrorKind::kData, "it has a time of day");
    if (!rules_.rounds) FailTooPrecise();
    return ticks - rest + (2 * rest >= step ? step : 0);
  }

  std::string SpellMoment(int64_t micros) const {
    return Spell(is_instant() ? Value(Instant{micros}) : Value(Timestamp{micros}),
                 DataType::Null());
  }

  Scalar scalar_;
  int64_t step_;
  FitRules rules_;
};

Fit ViewAs(const DataType& type) {
  return {type, [type](const ArrayPtr& values) { return Unwrap(values->View(ToArrow(type))); }};
}

Fit ToMoment(const DataType& source, const PgType& column, const FitRules& rules) {
  const MomentFitter fit(column, rules);
  const bool from_instant = source.id() == Id::kTimestampLtz;
  const auto with_digits = [&](bool is_instant, int digits) {
    if (column.scalar == Scalar::kTime) return DataType::Time(digits);
    return is_instant ? DataType::TimestampLtz(digits) : DataType::Timestamp(digits);
  };
  const bool has_nanos = source.precision() > 6;
  Fit fitted = CastTo(with_digits(from_instant, has_nanos ? 9 : 6));
  if (has_nanos || !fit.keeps_micros() || from_instant != fit.is_instant()) {
    const Fit each = EachValue<arrow::Int64Array, arrow::Int64Builder>(
        DataType::Int64(),
        [=](int64_t ticks) { return fit(has_nanos ? fit.FromNanos(ticks) : ticks, from_instant); });
    fitted = Then(Then(fitted, ViewAs(DataType::Int64())),
                  Then(each, ViewAs(with_digits(fit.is_instant(), 6))));
  }
  return column.scalar == Scalar::kDate ? Then(fitted, CastTo(DataType::Date())) : fitted;
}

// Text.

Fit WithoutNul(const FitRules& rules) {
  const Fit strip = EachText([strips = rules.strips_nul](std::string_view text) {
    if (!strips && Contains(text, '\0')) {
      Fail(ErrorKind::kData,
           "text cannot hold a NUL character. To remove those, set remove_u0000_in_text");
    }
    return ReplaceAll(text, {"\0", 1}, "");
  });
  return {DataType::String(), [strip](const ArrayPtr& values) {
            const auto& texts = static_cast<const arrow::StringArray&>(*values);
            const int32_t size = texts.total_values_length();
            const bool is_clean = size == 0 || std::memchr(texts.raw_data() + texts.value_offset(0),
                                                           0, size) == nullptr;
            return is_clean ? values : strip.apply(values);
          }};
}

Fit WithinLength(const PgType& column) {
  return CheckEachText([most = column.modifier - 4,
                        pads = column.scalar == Scalar::kTextLike](std::string_view text) {
    if (pads) text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (std::ssize(text) > most && CountCharacters(text) > most) {
      Fail(ErrorKind::kData, "it has {} characters", CountCharacters(text));
    }
  });
}

std::string CanonicalUuid(std::string_view text) {
  std::string uuid = AsciiLower(text);
  std::erase_if(uuid, [](char letter) { return letter == '-' || letter == '{' || letter == '}'; });
  if (uuid.size() != 32 || !std::ranges::all_of(uuid, absl::ascii_isxdigit))
    Fail(ErrorKind::kData, "it is not a UUID");
  for (const size_t dash : {8, 13, 18, 23}) uuid.insert(dash, 1, '-');
  return uuid;
}

Fit FromText(const PgType& column, const FitRules& rules) {
  Fit clean = Then(CastTo(DataType::String()), WithoutNul(rules));
  switch (column.dimensions > 0 ? Scalar::kOther : column.scalar) {
    case Scalar::kText:
    case Scalar::kTextLike:
      return column.modifier < 0 ? clean : Then(clean, WithinLength(column));
    case Scalar::kNumeric:
      return Then(clean, NumericAsText(column, rules));
    case Scalar::kFloat4:
      return rules.rounds ? clean : Then(clean, FloatAsText<float>());
    case Scalar::kFloat8:
      return rules.rounds ? clean : Then(clean, FloatAsText<double>());
    case Scalar::kUuid:
      return Then(clean, EachText(CanonicalUuid));
    case Scalar::kBytea:
      return Then(clean, CheckEachText([](std::string_view text) {
                    if (!text.starts_with("\\x"))
                      Fail(ErrorKind::kData, "it is text, and not bytes");
                  }));
    case Scalar::kDate:
    case Scalar::kTime:
    case Scalar::kTimestamp:
    case Scalar::kTimestampTz:
      return Then(clean, EachText([fit = MomentFitter(column, rules)](auto text) {
                    return fit.FromText(text);
                  }));
    default:
      return clean;
  }
}

Fit Spelled(const DataType& source, char delimiter) {
  return {DataType::String(), [source, delimiter](const ArrayPtr& values) -> ArrayPtr {
            arrow::StringBuilder texts;
            for (int64_t row = 0; row < values->length(); ++row) {
              const Value value = ValueAt(*values, row);
              Check(value.is_null() ? texts.AppendNull()
                                    : texts.Append(Spell(value, source, delimiter)));
            }
            return Unwrap(texts.Finish());
          }};
}

std::optional<Fit> FromNumber(const DataType& source, const PgType& column, const FitRules& rules) {
  switch (column.scalar) {
    case Scalar::kInt2:
    case Scalar::kInt4:
    case Scalar::kInt8:
      return ToInteger(InferType(column), rules);
    case Scalar::kOid:
      return Then(ToInteger(DataType::Int64(), rules), CastTo(DataType::String()));
    case Scalar::kNumeric:
      return ToNumeric(source, column, rules);
    case Scalar::kFloat4:
    case Scalar::kFloat8:
      return ToFloat(source, column.scalar, rules);
    case Scalar::kText:
      return Then(Spelled(source, column.delimiter), FromText(column, rules));
    default:
      return std::nullopt;
  }
}

std::optional<Fit> FitFor(const DataType& source, const PgType& column, const FitRules& rules);

std::optional<Fit> FromList(const DataType& source, PgType column, const FitRules& rules) {
  const DataType& item = source.children().front().type;
  column.dimensions = item.id() == Id::kList ? 1 : 0;
  const auto items = FitFor(item, column, rules);
  if (!items) return std::nullopt;
  const DataType type = DataType::List(items->type);
  return Fit{type, [type, items = *items](const ArrayPtr& values) {
               // A slice still holds the items of other rows, which taking its rows leaves behind.
               std::vector<int32_t> all(values->length());
               std::iota(all.begin(), all.end(), 0);
               const auto rows =
                   std::make_shared<arrow::Int32Array>(values->length(), arrow::Buffer::Wrap(all));
               const auto lists = CallKernel("array_take", {values, rows}).array()->Copy();
               lists->type = ToArrow(type);
               lists->child_data[0] = items.apply(arrow::MakeArray(lists->child_data[0]))->data();
               return arrow::MakeArray(lists);
             }};
}

std::optional<Fit> FitFor(const DataType& source, const PgType& column, const FitRules& rules) {
  const TypeFamily family = FamilyOf(source);
  const Scalar scalar = column.scalar;
  if (family == TypeFamily::kText || family == TypeFamily::kNull) return FromText(column, rules);
  if ((source.id() == Id::kList) != (column.dimensions > 0)) return std::nullopt;
  if (source.id() == Id::kList) return FromList(source, column, rules);
  if (family == TypeFamily::kExactNumber || family == TypeFamily::kFloat)
    return FromNumber(source, column, rules);
  if ((family == TypeFamily::kBool && scalar == Scalar::kBool) ||
      (family == TypeFamily::kBinary && scalar == Scalar::kBytea) ||
      (family == TypeFamily::kDate && scalar == Scalar::kDate)) {
    return CastTo(InferType(column));
  }
  const bool is_moment =
      scalar == Scalar::kDate || scalar == Scalar::kTimestamp || scalar == Scalar::kTimestampTz;
  if (family == TypeFamily::kTime
          ? scalar == Scalar::kTime
          : is_moment && (family == TypeFamily::kDate || family == TypeFamily::kTimestamp)) {
    return ToMoment(source, column, rules);
  }
  return std::nullopt;
}

}  // namespace

ValueFitter::ValueFitter(DataType type, std::function<ArrayPtr(const ArrayPtr&)> fit,
                         const PgType& column)
    : type_(std::move(type)), fit_(std::move(fit)) {
  const Scalar scalar = column.dimensions > 0 ? Scalar::kOther : column.scalar;
  const bool is_native = scalar != Scalar::kOther && type_.id() != Id::kString;
  // NOLINTBEGIN(*-prefer-member-initializer)
  is_binary_ = is_native || scalar == Scalar::kText || scalar == Scalar::kTextLike;
  has_one_spelling_ =
      is_native || scalar == Scalar::kText || scalar == Scalar::kEnum || scalar == Scalar::kUuid;
  // NOLINTEND(*-prefer-member-initializer)
}

std::optional<ValueFitter> ValueFitter::Make(const DataType& source, const PgType& column,
                                             const FitRules& rules) {
  auto fit = FitFor(source, column, rules);
  if (!fit) return std::nullopt;
  // The encoders put commas between the items of a list, and a box has those in it.
  if (source.id() == Id::kList && column.delimiter != ',')
    fit = Then(*fit, Spelled(fit->type, column.delimiter));
  return ValueFitter(std::move(fit->type), std::move(fit->apply), column);
}

}  // namespace tailrace::postgres
