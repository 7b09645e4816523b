#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/calendar.h"
#include "tailrace/data_type.h"

// Dates and times of every type as wall-clock readings, on which the functions work.
namespace tailrace {

constexpr int64_t kSecondsPerDay = 86'400;

inline int64_t FloorDivide(int64_t dividend, int64_t positive_divisor) {
  return (dividend / positive_divisor) - (dividend % positive_divisor < 0 ? 1 : 0);
}

inline int64_t FloorRemainder(int64_t dividend, int64_t positive_divisor) {
  const int64_t rest = dividend % positive_divisor;
  return rest < 0 ? rest + positive_divisor : rest;
}

/// Times further from 1970 are refused, which leaves room to calculate with the others.
inline bool IsInReach(int64_t seconds) {
  constexpr int64_t kFarthest = int64_t{1} << 61;
  return seconds >= -kFarthest && seconds <= kFarthest;
}

struct CivilDate {
  int64_t year;
  int month;
  int day;
};

CivilDate ToCivil(int64_t days);
/// Since 1970-01-01. A day past the end of its month runs into the next.
int64_t ToDays(const CivilDate& date);
int DaysInMonth(int64_t year, int month);

/// Since 1970-01-01 00:00.
struct Reading {
  int64_t seconds;
  int64_t nanos = 0;

  int64_t days() const { return FloorDivide(seconds, kSecondsPerDay); }
  int64_t second_of_day() const { return FloorRemainder(seconds, kSecondsPerDay); }
  CivilDate date() const { return ToCivil(days()); }
  /// From 0, for Monday.
  int64_t weekday() const { return FloorRemainder(days() + 3, 7); }
  int64_t day_of_year() const { return days() - ToDays({date().year, 1, 1}) + 1; }

  bool operator==(const Reading&) const = default;
};

inline bool IsTemporal(const DataType& type) {
  return type.id() >= DataType::Id::kDate && type.id() <= DataType::Id::kTimestampLtz;
}

/// Which instant is meant by a time that a zone shows twice.
enum class Repeated : uint8_t { kFirst, kSecond };

/// Turns the numbers that one type stores into readings and back. Only an instant needs the zone.
class Clock {
 public:
  explicit Clock(const DataType& type, const TimeZone& zone = {});

  /// Throws unless it `IsInReach`.
  Reading Read(int64_t stored) const;
  /// Drops what the type does not hold. Nothing if it is out of range. As in Java, a time that the
  /// zone skips takes the offset from before the change.
  std::optional<int64_t> Store(Reading reading, Repeated repeated = Repeated::kFirst) const;

  /// As a cast to text spells it.
  std::string Format(int64_t stored) const;
  /// As a cast from text reads it.
  std::optional<int64_t> Parse(std::string_view text) const;

 private:
  int64_t OffsetAt(int64_t seconds) const;

  DataType::Id id_;
  int precision_;
  int64_t ticks_per_second_;
  /// The type's own resolution, which may be coarser than a tick.
  int64_t step_nanos_;
  std::optional<TimeZone> zone_;
};

/// With zeros in front, up to `width` digits.
void AppendPadded(std::string& text, int64_t number, int width);

/// Takes a number of `least` to `most` digits from the front of `text`.
std::optional<int64_t> TakeDigits(std::string_view& text, size_t least, size_t most);

/// "2026-01-15 23:59:59.5". A cast is lenient: the time may be left out, and a day past the end of
/// its month, up to 31, is the last.
std::optional<Reading> ParseReading(std::string_view text, bool is_lenient = false);

}  // namespace tailrace
