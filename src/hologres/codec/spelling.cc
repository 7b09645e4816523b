#include "hologres/codec/spelling.h"

#include <absl/strings/escaping.h>
#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "core/calendar.h"
#include "core/overloaded.h"
#include "core/text.h"
#include "hologres/codec/binary_row.h"

namespace tailrace::hologres {
namespace {

template <typename Float>
std::string SpellFloat(Float number, double first_with_exponent) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  const Float size = std::abs(number);
  const bool is_plain =
      size == 0 || (size >= static_cast<Float>(1e-4) && size < first_with_exponent);
  std::array<char, 32> digits{};
  const auto style = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, style).ptr};
}

/// `time` goes between the date and its era.
std::string SpellDay(int64_t days, std::string_view time = {}) {
  const absl::CivilDay day = absl::CivilDay(1970) + days;
  const bool before_christ = day.year() < 1;
  return fmt::format("{:04}-{:02}-{:02}{}{}", before_christ ? 1 - day.year() : day.year(),
                     day.month(), day.day(), time, before_christ ? " BC" : "");
}

std::string SpellMoment(int64_t micros, std::string_view zone) {
  const std::chrono::microseconds since_1970(micros);
  const int64_t days =
      std::chrono::floor<std::chrono::duration<int64_t, std::ratio<86'400>>>(since_1970).count();
  return SpellDay(days, fmt::format(" {}{}", Format(Time{micros - (days * kMicrosPerDay)}), zone));
}

std::string SpellArray(const std::vector<Value>& items, const DataType& element) {
  Names parts;
  for (const Value& item : items) {
    std::string text = item.is_null() ? "NULL" : Spell(item, element);
    if (!item.is_null() && (text.empty() || AsciiUpper(text) == "NULL" ||
                            text.find_first_of("{},\"\\ \t\n\r\v\f") != std::string::npos)) {
      text = '"' + ReplaceAll(ReplaceAll(text, "\\", "\\\\"), "\"", "\\\"") + '"';
    }
    parts.push_back(std::move(text));
  }
  return '{' + Join(parts, ",") + '}';
}

}  // namespace

std::string Spell(const Value& value, const DataType& type) {
  return std::visit<std::string>(
      Overloaded{
          [](std::monostate) { return ""; },
          [](bool flag) { return flag ? "t" : "f"; },
          [](int64_t number) { return std::to_string(number); },
          [&](double number) {
            return type.id() == DataType::Id::kFloat32 ? SpellFloat(static_cast<float>(number), 1e6)
                                                       : SpellFloat(number, 1e15);
          },
          [](const std::string& text) { return text; },
          [](const Bytes& bytes) { return "\\x" + absl::BytesToHexString(bytes.data); },
          [](const Decimal& number) { return number.digits; },
          [](Date date) { return SpellDay(date.days); },
          [](Time time) { return Format(time); },
          [](Timestamp timestamp) { return SpellMoment(timestamp.micros, ""); },
          [](Instant instant) { return SpellMoment(instant.micros, "+00"); },
          [&](const std::vector<Value>& items) {
            return SpellArray(items, type.children().front().type);
          },
      },
      value);
}

std::string SpellTimeWithZone(std::string_view bytes) {
  if (bytes.size() < 12) FailMalformed("a timetz of the wrong size");
  const auto micros = Load<int64_t>(bytes.data());
  const int64_t seconds_west = Load<int32_t>(bytes.data() + 8);
  const int64_t offset = std::abs(seconds_west);
  if (micros < 0 || micros > kMicrosPerDay || offset >= 86'400)
    FailMalformed("a timetz out of range");
  std::string zone = Format(Time{offset * kMicrosPerSecond});
  while (zone.ends_with(":00")) zone.resize(zone.size() - 3);
  return fmt::format("{}{}{}", micros == kMicrosPerDay ? "24:00:00" : Format(Time{micros}),
                     seconds_west > 0 ? '-' : '+', zone);
}

std::string Pad(std::string_view text, int length) {
  return std::string(text).append(std::max<int64_t>(0, length - CountCharacters(text)), ' ');
}

}  // namespace tailrace::hologres
