#include "expression/builtins/clock.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/fail.h"
#include "core/text.h"
#include "expression/builtins/decimal.h"

namespace tailrace {
namespace {

using Id = DataType::Id;

// The calendar repeats itself after this, which extends the standard library's range of years.
constexpr int64_t kEraYears = 400;
constexpr int64_t kEraDays = 146'097;

int64_t Power(int exponent) { return static_cast<int64_t>(kPowersOfTen[exponent]); }

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

/// The digits after a point, if there is one.
int64_t TakeNanos(std::string_view& text) {
  if (!Take(text, '.')) return 0;
  const size_t before = text.size();
  const int64_t digits = TakeDigits(text, 1, 9).value_or(0);
  return digits * Power(9 - static_cast<int>(before - text.size()));
}

/// The month and the day may be left out, and what follows a space is ignored.
std::optional<Reading> ParseDay(std::string_view text) {
  text = Trim(text);
  text = text.substr(0, text.find(' '));
  const auto year = TakeDigits(text, 1, 9);
  const auto month = Take(text, '-') ? TakeDigits(text, 1, 9) : 1;
  const auto day = Take(text, '-') ? TakeDigits(text, 1, 9) : 1;
  if (!year || !month || !day || !text.empty() || *year > 9999 || *month < 1 || *month > 12 ||
      *day < 1 || *day > DaysInMonth(*year, static_cast<int>(*month))) {
    return std::nullopt;
  }
  return Reading{ToDays({*year, static_cast<int>(*month), static_cast<int>(*day)}) *
                 kSecondsPerDay};
}

/// The minute and the second may be left out.
std::optional<Reading> ParseTimeOfDay(std::string_view text) {
  const auto hour = TakeDigits(text, 1, 2);
  const auto minute = Take(text, ':') ? TakeDigits(text, 1, 2) : 0;
  const bool has_second = Take(text, ':');
  const auto second = has_second ? TakeDigits(text, 1, 2) : 0;
  const int64_t nanos = has_second ? TakeNanos(text) : 0;
  if (!hour || !minute || !second || !text.empty() || *hour > 23 || *minute > 59 || *second > 59)
    return std::nullopt;
  return Reading{(*hour * 3600) + (*minute * 60) + *second, nanos};
}

}  // namespace

CivilDate ToCivil(int64_t days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(FloorRemainder(days, kEraDays)))};
  return {static_cast<int>(date.year()) + (FloorDivide(days, kEraDays) * kEraYears),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

int64_t ToDays(const CivilDate& date) {
  const std::chrono::year year(static_cast<int>(FloorRemainder(date.year, kEraYears)));
  return std::chrono::sys_days(year / date.month / date.day).time_since_epoch().count() +
         (FloorDivide(date.year, kEraYears) * kEraDays);
}

int DaysInMonth(int64_t year, int month) {
  const std::chrono::year alike(static_cast<int>(FloorRemainder(year, kEraYears)));
  return static_cast<int>(static_cast<unsigned>((alike / month / std::chrono::last).day()));
}

Clock::Clock(const DataType& type, const TimeZone& zone)
    : id_(type.id()),
      precision_(type.precision()),
      ticks_per_second_(Power((precision_ + 2) / 3 * 3)),
      step_nanos_(Power(9 - precision_)) {
  if (id_ == Id::kTimestampLtz && zone.name() != TimeZone().name()) zone_ = zone;
}

Reading Clock::Read(int64_t stored) const {
  if (id_ == Id::kDate) return {stored * kSecondsPerDay};
  const int64_t seconds = FloorDivide(stored, ticks_per_second_);
  if (!IsInReach(seconds)) Fail(ErrorKind::kData, "A time is over 70 billion years from 1970.");
  return {seconds + OffsetAt(seconds),
          FloorRemainder(stored, ticks_per_second_) * (kNanosPerSecond / ticks_per_second_)};
}

std::optional<int64_t> Clock::Store(Reading reading, Repeated repeated) const {
  if (id_ == Id::kDate) {
    return std::in_range<int32_t>(reading.days()) ? std::optional(reading.days()) : std::nullopt;
  }
  int64_t seconds = id_ == Id::kTime ? reading.second_of_day() : reading.seconds;
  if (zone_) {
    const int64_t before = OffsetAt(seconds - kSecondsPerDay);
    const int64_t after =
        OffsetAt(repeated == Repeated::kFirst ? seconds - before : seconds + kSecondsPerDay);
    seconds -= before != after && OffsetAt(seconds - after) == after ? after : before;
  }
  const int64_t nanos = reading.nanos - (reading.nanos % step_nanos_);
  const Int128 stored =
      (Int128{seconds} * ticks_per_second_) + (nanos * ticks_per_second_ / kNanosPerSecond);
  if (stored < INT64_MIN || stored > INT64_MAX || !IsInReach(seconds)) return std::nullopt;
  return static_cast<int64_t>(stored);
}

std::string Clock::Format(int64_t stored) const {
  const Reading reading = Read(stored);
  std::string text;
  const auto append = [&](int64_t number, int width, char separator) {
    AppendPadded(text, number, width);
    text += separator;
  };
  if (id_ != Id::kTime) {
    const CivilDate date = reading.date();
    append(date.year, 4, '-');
    append(date.month, 2, '-');
    append(date.day, 2, ' ');
  }
  if (id_ != Id::kDate) {
    append(reading.second_of_day() / 3600, 2, ':');
    append(reading.second_of_day() / 60 % 60, 2, ':');
    append(reading.second_of_day() % 60, 2, '.');
    if (precision_ > 0) append(reading.nanos / step_nanos_, precision_, ' ');
  }
  text.pop_back();
  return text;
}

std::optional<int64_t> Clock::Parse(std::string_view text) const {
  std::optional<Reading> reading;
  if (id_ == Id::kDate) {
    reading = ParseDay(text);
  } else {
    reading =
        id_ == Id::kTime ? ParseTimeOfDay(Trim(text)) : ParseReading(text, /*is_lenient=*/true);
  }
  return reading ? Store(*reading) : std::nullopt;
}

int64_t Clock::OffsetAt(int64_t seconds) const {
  if (!zone_) return 0;
  constexpr int64_t kFarthest = (INT64_MAX / kMicrosPerSecond) - kSecondsPerDay;
  const int64_t micros = std::clamp(seconds, -kFarthest, kFarthest) * kMicrosPerSecond;
  return (zone_->ToWallClock({micros}).value().micros - micros) / kMicrosPerSecond;
}

void AppendPadded(std::string& text, int64_t number, int width) {
  if (number < 0) text += '-';
  const fmt::format_int digits(std::abs(number));
  for (int missing = width - static_cast<int>(digits.size()); missing > 0; --missing) text += '0';
  text.append(digits.data(), digits.size());
}

std::optional<int64_t> TakeDigits(std::string_view& text, size_t least, size_t most) {
  size_t count = 0;
  int64_t number = 0;
  for (; count < std::min(most, text.size()) && absl::ascii_isdigit(text[count]); ++count) {
    number = (number * 10) + (text[count] - '0');
  }
  if (count < least) return std::nullopt;
  text.remove_prefix(count);
  return number;
}

std::optional<Reading> ParseReading(std::string_view text, bool is_lenient) {
  const int64_t year = TakeDigits(text, 4, 4).value_or(0);
  const int64_t month = Take(text, '-') ? TakeDigits(text, 1, 2).value_or(0) : 0;
  const int64_t day = Take(text, '-') ? TakeDigits(text, 1, 2).value_or(0) : 0;
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  CivilDate date{year, static_cast<int>(month), static_cast<int>(day)};
  date.day = std::min(date.day, DaysInMonth(date.year, date.month));
  if (!is_lenient && (date.day != day || text.empty())) return std::nullopt;
  std::optional<Reading> reading = Reading{0};
  if (!text.empty()) {
    if (!Take(text, ' ') || std::ranges::count(text, ':') != 2) return std::nullopt;
    reading = ParseTimeOfDay(text);
  }
  if (reading) reading->seconds += ToDays(date) * kSecondsPerDay;
  return reading;
}

}  // namespace tailrace
