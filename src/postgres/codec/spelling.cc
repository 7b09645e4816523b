#include "postgres/codec/spelling.h"

#include <absl/strings/escaping.h>
#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "core/calendar.h"
#include "core/fail.h"
#include "core/overloaded.h"
#include "core/text.h"

namespace tailrace::postgres {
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
  const int64_t borrowed = micros % kMicrosPerDay < 0 ? 1 : 0;
  const Time time{(micros % kMicrosPerDay) + (borrowed * kMicrosPerDay)};
  return SpellDay((micros / kMicrosPerDay) - borrowed, fmt::format(" {}{}", Format(time), zone));
}

std::string SpellArray(const std::vector<Value>& items, const DataType& element, char delimiter) {
  Names parts;
  for (const Value& item : items) {
    const std::string text = item.is_null() ? "NULL" : Spell(item, element, delimiter);
    const bool needs_quotes =
        !item.is_null() && element.id() != DataType::Id::kList &&
        (text.empty() || Contains(text, delimiter) || AsciiUpper(text) == "NULL" ||
         text.find_first_of("{}\"\\ \t\n\r\v\f") != std::string::npos);
    needs_quotes ? AppendQuoted(text, parts.emplace_back()) : parts.push_back(text);
  }
  return '{' + Join(parts, {&delimiter, 1}) + '}';
}

}  // namespace

std::string Spell(const Value& value, const DataType& type, char delimiter) {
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
          [&](const auto& /*map or struct*/) -> std::string {
            Fail(ErrorKind::kUnsupported, "PostgreSQL has no type for {}.", type.ToString());
          },
          [&](const std::vector<Value>& items) {
            return SpellArray(items, type.children().front().type, delimiter);
          },
      },
      value);
}

void AppendQuoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    out += letter;
  }
  out += '"';
}

}  // namespace tailrace::postgres
