#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "core/bytes.h"
#include "core/calendar.h"
#include "postgres/codec/cell.h"

// Dates and times, counted from 1970. Each function throws `BadValue` if Arrow cannot hold one.
namespace tailrace::postgres {

/// PostgreSQL counts from 2000-01-01.
constexpr int32_t kEpochDays = 10'957;
constexpr int64_t kEpochMicros = kEpochDays * kMicrosPerDay;

inline constexpr Misfit kInfiniteTime{"an infinite date or timestamp"};
inline constexpr Misfit kTimestampTooLate{"a timestamp after the year 294246"};

inline int32_t DateFromBinary(int32_t days) {
  using Limits = std::numeric_limits<int32_t>;
  if (days == Limits::min() || days > Limits::max() - kEpochDays) Refuse(kInfiniteTime);
  return days + kEpochDays;
}

inline int64_t TimestampFromBinary(int64_t micros) {
  using Limits = std::numeric_limits<int64_t>;
  if (micros == Limits::min() || micros == Limits::max()) Refuse(kInfiniteTime);
  if (micros > Limits::max() - kEpochMicros) Refuse(kTimestampTooLate);
  return micros + kEpochMicros;
}

inline int64_t TimeFromBinary(int64_t micros) {
  if (micros < 0) FailMalformed("a negative time");
  if (micros >= kMicrosPerDay) Refuse({"the time 24:00"});
  return micros;
}

// These read DateStyle ISO. A timestamp's offset, if it has one, is taken off.
int32_t DateFromText(std::string_view text);
int64_t TimeFromText(std::string_view text);
int64_t TimestampFromText(std::string_view text);

}  // namespace tailrace::postgres
