#include <arrow/array/builder_primitive.h>

#include <regex>

#include "postgres/codec/fit.h"
#include "postgres/codec/numeric.h"
#include "postgres/codec/spelling.h"

namespace tailrace::postgres {
namespace {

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

}  // namespace

Fit ToMoment(const DataType& source, const PgType& column, const FitRules& rules) {
  const MomentFitter fit(column, rules);
  const bool from_instant = source.id() == DataType::Id::kTimestampLtz;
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

Fit MomentAsText(const PgType& column, const FitRules& rules) {
  return EachText([fit = MomentFitter(column, rules)](auto text) { return fit.FromText(text); });
}

}  // namespace tailrace::postgres
