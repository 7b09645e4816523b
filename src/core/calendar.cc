#include "core/calendar.h"

#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <regex>

#include "core/text.h"

namespace tailrace {
namespace {

constexpr absl::CivilSecond kEpoch(1970, 1, 1);

std::optional<int64_t> Shift(int64_t micros, int64_t seconds) {
  int64_t shifted = 0;
  if (__builtin_add_overflow(micros, seconds * kMicrosPerSecond, &shifted)) return std::nullopt;
  return shifted;
}

std::string FormatMicros(const char* pattern, int64_t micros) {
  return absl::FormatTime(pattern, absl::FromUnixMicros(micros), absl::UTCTimeZone());
}

std::optional<int64_t> ParseMicros(std::string_view text, const Names& patterns) {
  for (const std::string& pattern : patterns) {
    absl::Time time;
    if (!absl::ParseTime(pattern, std::string(text), &time, nullptr)) continue;
    // The round trip refuses finer digits, and Abseil's "infinite-future".
    const int64_t micros = absl::ToUnixMicros(time);
    if (absl::FromUnixMicros(micros) == time) return micros;
  }
  return std::nullopt;
}

}  // namespace

TimeZone TimeZone::Local() { return TimeZone(absl::LocalTimeZone()); }

std::optional<TimeZone> TimeZone::Named(const std::string& name) {
  // Java's spelling of a fixed offset, east of Greenwich.
  static const std::regex kOffset(R"((?:GMT|UTC)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?)");
  if (std::smatch match; std::regex_match(name, match, kOffset)) {
    const int minutes = (std::stoi(match[2]) * 60) + (match[3].matched ? std::stoi(match[3]) : 0);
    return TimeZone(absl::FixedTimeZone((match[1] == "-" ? -minutes : minutes) * 60));
  }
  absl::TimeZone zone;
  if (!absl::LoadTimeZone(name, &zone)) return std::nullopt;
  return TimeZone(zone);
}

std::optional<Timestamp> TimeZone::ToWallClock(Instant instant) const {
  const auto micros = Shift(instant.micros, zone_.At(absl::FromUnixMicros(instant.micros)).offset);
  if (!micros) return std::nullopt;
  return Timestamp{*micros};
}

std::optional<Instant> TimeZone::ToInstant(Timestamp wall_clock) const {
  const int64_t seconds = absl::ToUnixSeconds(absl::FromUnixMicros(wall_clock.micros));
  const absl::TimeZone::TimeInfo info = zone_.At(kEpoch + seconds);
  if (info.kind != absl::TimeZone::TimeInfo::UNIQUE) return std::nullopt;
  const auto micros = Shift(wall_clock.micros, absl::ToUnixSeconds(info.pre) - seconds);
  if (!micros) return std::nullopt;
  return Instant{*micros};
}

std::optional<Date> ParseDate(std::string_view text) {
  const auto micros = ParseMicros(text, {"%E4Y-%m-%d"});
  if (!micros) return std::nullopt;
  return Date{static_cast<int32_t>(*micros / kMicrosPerDay)};
}

std::optional<Time> ParseTime(std::string_view text) {
  const auto micros = ParseMicros(text, {"%H:%M:%E*S", "%H:%M"});
  if (!micros) return std::nullopt;
  return Time{*micros};
}

std::optional<Timestamp> ParseTimestamp(std::string_view text) {
  const auto micros = ParseMicros(ReplaceAll(text, "T", " "),
                                  {"%E4Y-%m-%d %H:%M:%E*S", "%E4Y-%m-%d %H:%M", "%E4Y-%m-%d"});
  if (!micros) return std::nullopt;
  return Timestamp{*micros};
}

std::optional<Instant> ParseInstant(std::string_view text) {
  const auto micros = ParseMicros(ReplaceAll(text, "T", " "), {"%E4Y-%m-%d %H:%M:%E*S%Ez"});
  if (!micros) return std::nullopt;
  return Instant{*micros};
}

std::string Format(Date date) {
  const absl::CivilDay day = absl::CivilDay(kEpoch) + date.days;
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

std::string Format(Time time) { return FormatMicros("%H:%M:%E*S", time.micros); }

std::string Format(Timestamp timestamp) {
  return FormatMicros("%E4Y-%m-%d %H:%M:%E*S", timestamp.micros);
}

}  // namespace tailrace
