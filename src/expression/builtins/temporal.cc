#include "expression/builtins/temporal.h"

#include <absl/time/clock.h>

#include <cmath>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtins/clock.h"
#include "expression/builtins/decimal.h"
#include "expression/builtins/kernel.h"
#include "expression/builtins/time_pattern.h"

namespace tailrace {
namespace {

using Id = DataType::Id;
using Text = std::string_view;

constexpr Text kDefaultPattern = "yyyy-MM-dd HH:mm:ss";
constexpr int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;

int64_t WeekOfYear(Reading reading) {
  // A week belongs to the year of its Thursday.
  const Reading thursday{reading.seconds + ((3 - reading.weekday()) * kSecondsPerDay)};
  return (thursday.day_of_year() + 6) / 7;
}

struct Unit {
  Text name;
  int64_t (*extract)(Reading);
  /// Its length is one of these, or neither if it is only a field.
  int64_t months = 0;
  int64_t nanos = 0;

  bool is_within_day() const { return nanos > 0 && nanos < kNanosPerDay; }
};

constexpr auto kUnits = std::to_array<Unit>({
    {"YEAR", [](Reading at) { return at.date().year; }, 12},
    {"QUARTER", [](Reading at) { return int64_t{(at.date().month + 2) / 3}; }, 3},
    {"MONTH", [](Reading at) { return int64_t{at.date().month}; }, 1},
    {"WEEK", WeekOfYear, 0, 7 * kNanosPerDay},
    {"DAY", [](Reading at) { return int64_t{at.date().day}; }, 0, kNanosPerDay},
    {"HOUR", [](Reading at) { return at.second_of_day() / 3600; }, 0, 3600 * kNanosPerSecond},
    {"MINUTE", [](Reading at) { return at.second_of_day() / 60 % 60; }, 0, 60 * kNanosPerSecond},
    {"SECOND", [](Reading at) { return at.second_of_day() % 60; }, 0, kNanosPerSecond},
    {"MILLISECOND", [](Reading at) { return at.nanos / 1'000'000; }, 0, 1'000'000},
    {"MICROSECOND", [](Reading at) { return at.nanos / 1000; }, 0, 1000},
    {"DOY", [](Reading at) { return at.day_of_year(); }},
    {"DOW", [](Reading at) { return ((at.weekday() + 1) % 7) + 1; }},
    {"ISODOW", [](Reading at) { return at.weekday() + 1; }},
    {"EPOCH", [](Reading at) { return at.seconds; }},
});

const Unit& UnitNamed(Text name, bool needs_length) {
  Names known;
  for (const Unit& unit : kUnits) {
    if (needs_length && unit.months + unit.nanos == 0) continue;
    if (unit.name == AsciiUpper(name)) return unit;
    known.emplace_back(unit.name);
  }
  Fail(ErrorKind::kInvalidArgument, "The unit {} is not one of {}.", name, Join(known));
}

/// A date or time that has this unit.
const DataType& Having(const Unit& unit, Binder& call, size_t index) {
  if (call.type(index).id() == Id::kNull) call.Convert(index, DataType::Timestamp());
  if (!IsTemporal(call.type(index))) call.Refuse(index, "a date or time");
  if (call.type(index).id() == Id::kTime && !unit.is_within_day())
    call.Refuse(index, fmt::format("a date or timestamp for its {}", unit.name));
  return call.type(index);
}

Int128 ToNanos(Reading reading) {
  return (Int128{reading.seconds} * kNanosPerSecond) + reading.nanos;
}

/// A day that the month lacks becomes its last.
Reading AddMonths(Reading reading, int64_t months) {
  const CivilDate date = reading.date();
  const int64_t total = (date.year * 12) + date.month - 1 + months;
  CivilDate moved{FloorDivide(total, 12), static_cast<int>(FloorRemainder(total, 12)) + 1, 1};
  moved.day = std::min(date.day, DaysInMonth(moved.year, moved.month));
  return {(ToDays(moved) * kSecondsPerDay) + reading.second_of_day(), reading.nanos};
}

/// Nothing if it is beyond every type's range.
std::optional<Reading> Add(Reading reading, int64_t count, const Unit& unit) {
  constexpr int64_t kFarthestSeconds = int64_t{1} << 60;
  const int64_t longest = (unit.months * 31 * kSecondsPerDay) + (unit.nanos / kNanosPerSecond);
  if (longest > 0 && (count > kFarthestSeconds / longest || count < -kFarthestSeconds / longest))
    return std::nullopt;
  if (unit.months > 0) return AddMonths(reading, count * unit.months);
  if (longest > 0) return Reading{reading.seconds + (count * longest), reading.nanos};
  const int64_t per_second = kNanosPerSecond / unit.nanos;
  const int64_t nanos = reading.nanos + (FloorRemainder(count, per_second) * unit.nanos);
  return Reading{reading.seconds + FloorDivide(count, per_second) + (nanos / kNanosPerSecond),
                 nanos % kNanosPerSecond};
}

/// A week starts on Sunday here, though on Monday when weeks are numbered.
Reading StartOf(const Unit& unit, Reading reading) {
  if (unit.months > 0) {
    const CivilDate date = reading.date();
    const int month = date.month - ((date.month - 1) % static_cast<int>(unit.months));
    return {ToDays({date.year, month, 1}) * kSecondsPerDay};
  }
  if (unit.nanos > kNanosPerDay)
    return {(reading.days() - ((reading.weekday() + 1) % 7)) * kSecondsPerDay};
  if (unit.nanos < kNanosPerSecond)
    return {reading.seconds, reading.nanos - (reading.nanos % unit.nanos)};
  return {reading.seconds - FloorRemainder(reading.seconds, unit.nanos / kNanosPerSecond)};
}

/// Unlike its casts, Flink's functions of text take the second of two instants that read alike.
std::optional<int64_t> StoreParsed(const Clock& clock, const std::optional<Reading>& reading) {
  return reading ? clock.Store(*reading, Repeated::kSecond) : std::nullopt;
}

int64_t StoreOrFail(const Clock& clock, const std::optional<Reading>& reading) {
  const auto stored = reading ? clock.Store(*reading) : std::nullopt;
  if (!stored) Fail(ErrorKind::kData, "The result is beyond the range of its type.");
  return *stored;
}

Implementation BindField(const Unit& unit, Binder& call, size_t index) {
  const Clock clock(Having(unit, call, index), call.zone());
  Implementation field = EachRow(DataType::Int64(), [clock, extract = unit.extract](int64_t time) {
    return extract(clock.Read(time));
  });
  field.kernel = [index, kernel = field.kernel](const Operands& all) {
    return kernel({all[index]});
  };
  return field;
}

Builtin Part(Text name, Text unit) {
  return {name, 1, 1, [=](Binder& call) { return BindField(UnitNamed(unit, false), call, 0); }};
}

Implementation BindExtract(Binder& call) {
  return BindField(UnitNamed(call.ConstantText(0), /*needs_length=*/false), call, 1);
}

/// An instant moves in UTC, so that a day is always 24 hours. A date that `stays_date` moves by
/// whole days.
Implementation BindAdd(bool stays_date, Binder& call) {
  const Unit& unit = UnitNamed(call.ConstantText(0), /*needs_length=*/true);
  call.Integer(1);
  const DataType from = Having(unit, call, 2);
  const bool is_finer = from.id() == Id::kDate && unit.is_within_day();
  const DataType type = is_finer && !stays_date ? DataType::Timestamp() : from;
  const int64_t step = is_finer && stays_date ? kNanosPerDay / unit.nanos : 1;
  return Fallible(EachRow(type, [&unit, step, source = Clock(from), target = Clock(type)](
                                    Text /*unit*/, int64_t count, int64_t time) {
    return StoreOrFail(target, Add(source.Read(time), count - (count % step), unit));
  }));
}

std::string SpellPlus(const Call& /*call*/, const Names& arguments) {
  return fmt::format("({} + INTERVAL({}, {}))", arguments[2], arguments[1], arguments[0]);
}

int64_t MonthsBetween(Reading from, Reading to) {
  if (ToNanos(to) < ToNanos(from)) return -MonthsBetween(to, from);
  const CivilDate first = from.date();
  const CivilDate last = to.date();
  const int64_t months = ((last.year - first.year) * 12) + last.month - first.month;
  return ToNanos(AddMonths(from, months)) > ToNanos(to) ? months - 1 : months;
}

Implementation BindDifference(Binder& call) {
  const Unit& unit = UnitNamed(call.ConstantText(0), /*needs_length=*/true);
  Having(unit, call, 1);
  Having(unit, call, 2);
  const Clock clock(call.Unify({1, 2}));
  return Fallible(EachRow(DataType::Int32(), [&unit, clock](Text /*unit*/, int64_t a, int64_t b) {
    const Reading from = clock.Read(a);
    const Reading to = clock.Read(b);
    const Int128 count = unit.months > 0 ? MonthsBetween(from, to) / unit.months
                                         : (ToNanos(to) - ToNanos(from)) / unit.nanos;
    if (count < INT32_MIN || count > INT32_MAX)
      Fail(ErrorKind::kData, "The result overflows int32(). Count in a larger unit.");
    return static_cast<int64_t>(count);
  }));
}

Implementation RefuseInterval(Binder& call) {
  Fail(ErrorKind::kUnsupported,
       "An interval, as of {} {}, can only be added to a date or time, or subtracted from one.",
       call.Spelling(0), call.ConstantText(1));
}

/// Takes the second argument for a pattern, or else the default one.
template <typename MakeKernel>
Implementation WithPattern(Binder& call, const DataType& type, const MakeKernel& make) {
  if (call.size() == 2) call.Text(1);
  return Prepared(call, 1, type, [=](const std::vector<Value>& given) {
    return make(TimePattern(given.empty() ? kDefaultPattern : std::get<std::string>(given[0])))
        .kernel;
  });
}

Implementation BindDateFormat(Binder& call) {
  const DataType text = DataType::String();
  if (FamilyOf(call.type(0)) == TypeFamily::kText) {
    return WithPattern(call, text, [=](const TimePattern& pattern) {
      return EachRow(text, [=](Text time) -> std::optional<std::string> {
        const auto reading = ParseReading(time);
        return reading ? std::optional(pattern.Format(*reading)) : std::nullopt;
      });
    });
  }
  const Clock clock(Having(UnitNamed("DAY", true), call, 0), call.zone());
  return WithPattern(call, text, [=](const TimePattern& pattern) {
    return EachRow(text, [=](int64_t time) { return pattern.Format(clock.Read(time)); });
  });
}

Implementation BindFromUnixTime(Binder& call) {
  call.Number(0);
  call.Convert(0, DataType::Int64());
  const Clock clock(DataType::TimestampLtz(0), call.zone());
  return WithPattern(call, DataType::String(), [=](const TimePattern& pattern) {
    return EachRow(DataType::String(), [=](int64_t time) {
      return IsInReach(time) ? std::optional(pattern.Format(clock.Read(time))) : std::nullopt;
    });
  });
}

/// Text that cannot be read gives NULL.
Implementation BindParse(const DataType& type, Binder& call) {
  call.Text(0);
  const bool is_epoch = type == DataType::Int64();
  const Clock clock(is_epoch ? DataType::TimestampLtz(0) : type, call.zone());
  if (call.size() == 1 && is_epoch)
    return EachRow(type, [=](Text text) { return StoreParsed(clock, ParseReading(text)); });
  if (call.size() == 1) return EachRow(type, [=](Text text) { return clock.Parse(text); });
  return WithPattern(call, type, [=](const TimePattern& pattern) {
    return EachRow(type, [=](Text text) { return StoreParsed(clock, pattern.Parse(text)); });
  });
}

/// NULL outside the years 0 to 9999.
Implementation BindToInstant(Binder& call) {
  const int64_t precision = call.ConstantInteger(1);
  if (precision != 0 && precision != 3) {
    Fail(ErrorKind::kInvalidArgument,
         "The precision of TO_TIMESTAMP_LTZ is 0 for seconds or 3 for milliseconds, not {}.",
         precision);
  }
  const DataType type = DataType::TimestampLtz(3);
  const auto fit = [](std::optional<Int128> millis) -> std::optional<int64_t> {
    if (!millis || *millis < -62'167'219'200'000 || *millis > 253'402'300'799'999)
      return std::nullopt;
    return static_cast<int64_t>(*millis);
  };
  const DataType& number = call.Number(0);
  if (FamilyOf(number) == TypeFamily::kFloat) {
    return EachRow(type, [=, unit = precision == 0 ? 1000 : 1](double time) {
      return std::abs(time) < 1e15 ? fit(static_cast<int64_t>(time * unit)) : std::nullopt;
    });
  }
  const int64_t places = 3 - precision - number.scale();
  call.Convert(0, AsDecimal(number));
  return EachRow(type,
                 [=](Int128 time) { return fit(Shift(time, places, Rounding::kTowardZero)); });
}

Implementation BindConvertZone(Binder& call) {
  for (size_t i = 0; i < 3; ++i) call.Text(i);
  return Prepared(call, 1, DataType::String(), [](const std::vector<Value>& names) {
    const auto clock_in = [](const Value& name) {
      const auto zone = TimeZone::Named(std::get<std::string>(name));
      if (!zone) Fail(ErrorKind::kInvalidArgument, "There is no time zone {}.", ToString(name));
      return Clock(DataType::TimestampLtz(0), *zone);
    };
    const auto convert = [from = clock_in(names[0]), to = clock_in(names[1])](Text text) {
      const auto instant = StoreParsed(from, ParseReading(text));
      return instant ? std::optional(to.Format(*instant)) : std::nullopt;
    };
    return EachRow(DataType::String(), convert).kernel;
  });
}

/// It is read once for each batch.
Builtin Now(Text name, const DataType& type) {
  const auto bind = [type](Binder& call) {
    const Clock now(DataType::TimestampLtz(3),
                    type.id() == Id::kTimestampLtz ? TimeZone() : call.zone());
    const auto convert = [now, clock = Clock(type)](int64_t time) {
      return clock.Store(now.Read(time));
    };
    return Implementation{type, [read = EachRow(type, convert).kernel](const Operands&) {
                            return read({Datum(absl::ToUnixMillis(absl::Now()))});
                          }};
  };
  return {.name = name, .least = 0, .most = 0, .bind = bind, .deterministic = false};
}

}  // namespace

Implementation BindWholeUnit(Binder& call, bool upward) {
  const Unit& unit = UnitNamed(call.ConstantText(1), /*needs_length=*/true);
  const DataType type = Having(unit, call, 0);
  const Clock local(type, call.zone());
  return Fallible(EachRow(type, [&unit, upward, local, utc = Clock(type)](int64_t time) {
    const Reading reading = local.Read(time);
    const Reading start = StartOf(unit, reading);
    std::optional<Reading> whole = upward && start != reading ? Add(start, 1, unit) : start;
    if (!whole || !unit.is_within_day()) return StoreOrFail(local, whole);
    // It keeps its offset, so that the two hours that a zone spells alike stay apart.
    whole->seconds -= reading.seconds - utc.Read(time).seconds;
    return StoreOrFail(utc, whole);
  }));
}

std::vector<Builtin> TemporalBuiltins() {
  return {
      {"INTERVAL", 2, 2, RefuseInterval},
      {"DATETIME_PLUS", 3, 3, std::bind_front(BindAdd, true), SpellPlus},
      {"TIMESTAMPADD", 3, 3, std::bind_front(BindAdd, false)},
      {"TIMESTAMPDIFF", 3, 3, BindDifference},
      {"EXTRACT", 2, 2, BindExtract},
      Part("YEAR", "YEAR"),
      Part("QUARTER", "QUARTER"),
      Part("MONTH", "MONTH"),
      Part("WEEK", "WEEK"),
      Part("DAYOFYEAR", "DOY"),
      Part("DAYOFMONTH", "DAY"),
      Part("DAYOFWEEK", "DOW"),
      Part("HOUR", "HOUR"),
      Part("MINUTE", "MINUTE"),
      Part("SECOND", "SECOND"),
      {"DATE_FORMAT", 2, 2, BindDateFormat},
      {"FROM_UNIXTIME", 1, 2, BindFromUnixTime},
      {"UNIX_TIMESTAMP", 1, 2, std::bind_front(BindParse, DataType::Int64())},
      {"TO_DATE", 1, 2, std::bind_front(BindParse, DataType::Date())},
      {"TO_TIMESTAMP", 1, 2, std::bind_front(BindParse, DataType::Timestamp(3))},
      {"TO_TIMESTAMP_LTZ", 2, 2, BindToInstant},
      {"CONVERT_TZ", 3, 3, BindConvertZone},
      Now("CURRENT_TIMESTAMP", DataType::TimestampLtz(3)),
      Now("NOW", DataType::TimestampLtz(3)),
      Now("LOCALTIMESTAMP", DataType::Timestamp(3)),
      Now("CURRENT_DATE", DataType::Date()),
      Now("CURRENT_TIME", DataType::Time()),
      Now("LOCALTIME", DataType::Time()),
  };
}

}  // namespace tailrace
