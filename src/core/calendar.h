#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tailrace/value.h"

namespace tailrace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

/// Converts between instants and wall-clock times.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// The process's zone, as `TZ` now says.
  static TimeZone Local();
  /// From a name such as "Asia/Shanghai" or "GMT+08:00".
  static std::optional<TimeZone> Named(const std::string& name);

  /// Nothing if the result is out of range.
  std::optional<Timestamp> ToWallClock(Instant instant) const;
  /// Nothing if the zone skips or repeats that time, or the result is out of range.
  std::optional<Instant> ToInstant(Timestamp wall_clock) const;

  std::string name() const { return zone_.name(); }

 private:
  explicit TimeZone(absl::TimeZone zone) : zone_(zone) {}

  absl::TimeZone zone_;
};

/// ISO 8601, with a space or a T before the time. A timestamp may stop after its date or minute.
std::optional<Date> ParseDate(std::string_view text);
std::optional<Time> ParseTime(std::string_view text);
std::optional<Timestamp> ParseTimestamp(std::string_view text);
/// A timestamp to the second or finer, and then its offset or a Z.
std::optional<Instant> ParseInstant(std::string_view text);

std::string Format(Date date);
std::string Format(Time time);
std::string Format(Timestamp timestamp);

}  // namespace tailrace
