#include "tailrace/value.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "core/calendar.h"
#include "core/overloaded.h"
#include "core/text.h"

namespace tailrace {

bool Map::operator==(const Map& other) const = default;
bool Struct::operator==(const Struct& other) const = default;

std::string ToString(const Value& value) {
  return std::visit<std::string>(
      Overloaded{
          [](std::monostate) { return "NULL"; },
          [](bool flag) { return flag ? "TRUE" : "FALSE"; },
          [](int64_t number) { return fmt::to_string(number); },
          [](double number) { return fmt::to_string(number); },
          [](const std::string& text) { return "'" + ReplaceAll(text, "'", "''") + "'"; },
          [](const Bytes& bytes) { return "X'" + absl::BytesToHexString(bytes.data) + "'"; },
          [](const Decimal& number) { return number.digits; },
          [](Date date) { return Format(date); },
          [](Time time) { return Format(time); },
          [](Timestamp timestamp) { return Format(timestamp); },
          [](Instant instant) { return Format(Timestamp{instant.micros}) + " UTC"; },
          [](const std::vector<Value>& items) {
            Names parts;
            for (const Value& item : items) parts.push_back(ToString(item));
            return "[" + Join(parts) + "]";
          },
          [](const Map& map) {
            Names parts;
            for (const auto& [key, item] : map.entries) {
              parts.push_back(ToString(key) + ": " + ToString(item));
            }
            return "{" + Join(parts) + "}";
          },
          [](const Struct& row) {
            Names parts;
            for (const auto& [name, item] : row.fields)
              parts.push_back(name + ": " + ToString(item));
            return "(" + Join(parts) + ")";
          },
      },
      value);
}

}  // namespace tailrace
