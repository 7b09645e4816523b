#include "plan/flink_sql/spelling.h"

#include <absl/strings/ascii.h>

#include <array>
#include <cmath>

#include "core/hash.h"
#include "core/overloaded.h"
#include "expression/builtins/decimal.h"

namespace tailrace::flink_sql {
namespace {

using Id = DataType::Id;

std::string SpellFloat(double number, const DataType& type) {
  if (type.id() == Id::kFloat32 && !std::isfinite(number))
    Refuse(fmt::format("the constant {} as a float32", number), "Make it a float64.");
  if (std::isnan(number)) return SpellCast("'NaN'", type);
  if (std::isinf(number)) return SpellCast(number > 0 ? "'Infinity'" : "'-Infinity'", type);
  return SpellCast(SpellText(fmt::to_string(number)), type);
}

/// Flink refuses a bare number of over 19 whole digits, and in text counts the 0 of "0.5" as one.
std::string SpellDecimal(const Decimal& number, const DataType& type) {
  const int scale = type.scale();
  const std::string digits = FormatDecimal(ParseDecimal(number.digits, scale).value(), scale);
  return SpellCast(WholeDigits(type) == 0 ? digits : SpellText(digits), type);
}

std::string SpellInstant(Instant instant, const DataType& type, const TimeZone& zone) {
  if (instant.micros % 1000 == 0)
    return SpellCast(fmt::format("TO_TIMESTAMP_LTZ({}, 3)", instant.micros / 1000), type);
  const std::optional<Timestamp> wall_clock = zone.ToWallClock(instant);
  if (!wall_clock || zone.ToInstant(*wall_clock) != instant) {
    Refuse(fmt::format("the constant {}, which the time zone does not tell from another",
                       ToString(instant)),
           "Round it to milliseconds.");
  }
  return SpellCast(SpellText(Format(*wall_clock)), type);
}

/// SQL has no way to write an empty list, so the only element of one is taken out.
std::string SpellEmpty(const DataType& type) {
  Names lists;
  for (const Field& part : type.children()) {
    lists.push_back(fmt::format("ARRAY_REMOVE(ARRAY[{0}], {0})", SpellCast("NULL", part.type)));
  }
  return type.id() == Id::kMap ? fmt::format("MAP_FROM_ARRAYS({})", Join(lists)) : lists.front();
}

std::string SpellNested(const Value& value, const DataType& type, const TimeZone& zone) {
  Names parts;
  const auto add = [&](const Value& part, size_t child) {
    const DataType& own = type.children()[child].type;
    const std::string sql = SpellConstant(part, own, zone);
    // Flink would pad a CHAR to the length of its neighbours.
    parts.push_back(std::holds_alternative<std::string>(part) ? SpellCast(sql, own) : sql);
  };
  if (const auto* row = std::get_if<Struct>(&value)) {
    for (const auto& [name, field] : row->fields) add(field, parts.size());
    return fmt::format("ROW({})", Join(parts));
  }
  if (const auto* map = std::get_if<Map>(&value)) {
    for (const auto& [key, item] : map->entries) {
      add(key, 0);
      add(item, 1);
    }
  } else {
    for (const Value& item : std::get<std::vector<Value>>(value)) add(item, 0);
  }
  if (parts.empty()) return SpellEmpty(type);
  return fmt::format("{}[{}]", type.id() == Id::kMap ? "MAP" : "ARRAY", Join(parts));
}

}  // namespace

void Refuse(std::string_view what, std::string_view remedy) {
  Fail(ErrorKind::kUnsupported, "Flink cannot run {}. {}", what, remedy);
}

bool IsSpellable(std::string_view name) {
  constexpr size_t kLongest = 256;
  return name.size() <= kLongest && std::ranges::none_of(name, absl::ascii_iscntrl);
}

std::string SpellName(std::string_view name) {
  if (!IsSpellable(name)) return fmt::format("`tailrace${:016x}`", StableHash(name));
  return '`' + ReplaceAll(name, "`", "``") + '`';
}

std::string SpellNames(const Names& names) {
  Names spelt;
  std::ranges::transform(names, std::back_inserter(spelt), SpellName);
  return Join(spelt);
}

std::string SpellText(std::string_view text) { return '\'' + ReplaceAll(text, "'", "''") + '\''; }

std::string SpellType(const DataType& type) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"STRING", "BOOLEAN",   "TINYINT",       "SMALLINT", "INT",   "BIGINT", "FLOAT",
       "DOUBLE", "DECIMAL",   "STRING",        "CHAR",     "BYTES", "BINARY", "DATE",
       "TIME",   "TIMESTAMP", "TIMESTAMP_LTZ", "ARRAY",    "MAP",   "ROW"});
  const std::string_view name = kNames.at(static_cast<size_t>(type.id()));
  Names parts;
  for (const auto& [field, part] : type.children()) {
    parts.push_back((type.id() == Id::kStruct ? SpellName(field) + ' ' : "") + SpellType(part));
  }
  switch (type.id()) {
    case Id::kDecimal:
      return fmt::format("{}({}, {})", name, type.precision(), type.scale());
    case Id::kFixedSizeString:
    case Id::kFixedSizeBinary:
      return fmt::format("{}({})", name, type.length());
    case Id::kTime:
    case Id::kTimestamp:
    case Id::kTimestampLtz:
      return fmt::format("{}({})", name, type.precision());
    default:
      return parts.empty() ? std::string(name) : fmt::format("{}<{}>", name, Join(parts));
  }
}

std::string SpellCast(std::string_view operand, const DataType& type) {
  return fmt::format("CAST({} AS {})", operand, SpellType(type));
}

std::string SpellConstant(const Value& value, const DataType& type, const TimeZone& zone) {
  const auto from_text = [&](const std::string& text) { return SpellCast(SpellText(text), type); };
  const auto nested = [&] { return SpellCast(SpellNested(value, type, zone), type); };
  return std::visit<std::string>(
      Overloaded{
          [&](std::monostate) { return SpellCast("NULL", type); },
          [&](bool) { return ToString(value); },
          [&](int64_t) {
            return type.id() == Id::kInt32 ? ToString(value) : SpellCast(ToString(value), type);
          },
          [&](double number) { return SpellFloat(number, type); },
          [&](const std::string& text) { return SpellText(text); },
          [&](const Bytes&) { return SpellCast(ToString(value), type); },
          [&](const Decimal& number) { return SpellDecimal(number, type); },
          [&](Date date) { return from_text(Format(date)); },
          [&](Time time) { return from_text(Format(time)); },
          [&](Timestamp timestamp) { return from_text(Format(timestamp)); },
          [&](Instant instant) { return SpellInstant(instant, type, zone); },
          [&](const std::vector<Value>&) { return nested(); },
          [&](const Map&) { return nested(); },
          [&](const Struct&) { return nested(); },
      },
      value);
}

}  // namespace tailrace::flink_sql
