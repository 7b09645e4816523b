#include "maxcompute/codec/cells.h"

#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "maxcompute/codec/wire.h"

namespace tailrace::maxcompute {
namespace {

using Id = DataType::Id;

std::pair<Int128, int> NumberAt(const arrow::Array& values, int64_t row) {
  return WithNumbers(values,
                     [&](auto at, int scale) { return std::pair<Int128, int>(at(row), scale); });
}

std::string SpellNumber(const arrow::Array& values, int64_t row, const DataType& type) {
  if (arrow::is_binary_like(values.type_id())) {
    const std::string_view text = BytesAt(values, row);
    return PlainDecimal(text, type.scale()).value_or(std::string(text));
  }
  const auto [unscaled, scale] = NumberAt(values, row);
  std::array<char, kMaxDecimalText> text{};
  return {text.data(), WriteDecimal(unscaled, scale, text.data())};
}

std::string SpellDay(absl::CivilDay day) {
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

std::string SpellMoment(const arrow::Array& values, int64_t row, const TimeZone& zone) {
  const auto [ticks, scale] = NumberAt(values, row);
  const Int128 nanos = ticks * kPowersOfTen[9 - scale];
  const auto fraction =
      static_cast<int64_t>(((nanos % kNanosPerSecond) + kNanosPerSecond) % kNanosPerSecond);
  auto seconds = static_cast<int64_t>((nanos - fraction) / kNanosPerSecond);
  if (int64_t micros = 0; !__builtin_mul_overflow(seconds, kMicrosPerSecond, &micros)) {
    seconds = zone.ToWallClock({micros}).value_or(Timestamp{micros}).micros / kMicrosPerSecond;
  }
  const absl::CivilSecond time = absl::CivilSecond(1970) + seconds;
  std::string digits = fmt::format(".{:09}", fraction);
  digits.resize(digits.find_last_not_of(".0") + 1);
  return fmt::format("{} {:02}:{:02}:{:02}{}", SpellDay(absl::CivilDay(time)), time.hour(),
                     time.minute(), time.second(), digits);
}

template <typename Float>
std::string SpellFloat(Float number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  return fmt::to_string(number);
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char symbol : text) {
    if (static_cast<unsigned char>(symbol) < ' ') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(symbol));
      continue;
    }
    if (symbol == '"' || symbol == '\\') quoted += '\\';
    quoted += symbol;
  }
  return quoted + '"';
}

std::string SpellMember(const arrow::Array& values, int64_t row, const DataType& type,
                        const TimeZone& zone) {
  if (values.IsNull(row)) return "null";
  const std::string text = Spell(values, row, type, zone);
  const TypeFamily family = FamilyOf(type);
  const bool is_finite = family == TypeFamily::kFloat && text != "NaN" && !text.ends_with('y');
  const bool is_bare = is_finite || family == TypeFamily::kBool ||
                       family == TypeFamily::kExactNumber || family == TypeFamily::kNested;
  return is_bare ? text : Quote(text);
}

std::string SpellNested(const arrow::Array& values, int64_t row, const DataType& type,
                        const TimeZone& zone) {
  const auto member = [&](const arrow::Array& structs, int field, int64_t at) {
    return SpellMember(*static_cast<const arrow::StructArray&>(structs).field(field), at,
                       type.children()[field].type, zone);
  };
  Names parts;
  if (type.id() == Id::kStruct) {
    for (int i = 0; i < std::ssize(type.children()); ++i) {
      parts.push_back(Quote(type.children()[i].name) + ':' + member(values, i, row));
    }
    return '{' + Join(parts, ",") + '}';
  }
  const auto& lists = static_cast<const arrow::ListArray&>(values);
  const arrow::Array& items = *lists.values();
  for (int64_t at = lists.value_offset(row); at < lists.value_offset(row + 1); ++at) {
    if (type.id() == Id::kList) {
      parts.push_back(SpellMember(items, at, type.children()[0].type, zone));
    } else {
      const std::string key = member(items, 0, at);
      parts.push_back((key.starts_with('"') ? key : Quote(key)) + ':' + member(items, 1, at));
    }
  }
  return type.id() == Id::kList ? '[' + Join(parts, ",") + ']' : '{' + Join(parts, ",") + '}';
}

}  // namespace

std::string_view BytesAt(const arrow::Array& values, int64_t row) {
  if (values.type_id() == arrow::Type::FIXED_SIZE_BINARY) {
    return static_cast<const arrow::FixedSizeBinaryArray&>(values).GetView(row);
  }
  return static_cast<const arrow::BinaryArray&>(values).GetView(row);
}

std::string Spell(const arrow::Array& values, int64_t row, const DataType& type,
                  const TimeZone& zone) {
  switch (FamilyOf(type)) {
    case TypeFamily::kBool:
      return static_cast<const arrow::BooleanArray&>(values).Value(row) ? "true" : "false";
    case TypeFamily::kExactNumber:
      return SpellNumber(values, row, type);
    case TypeFamily::kFloat:
      return type.id() == Id::kFloat32 ? SpellFloat(values.data()->GetValues<float>(1)[row])
                                       : SpellFloat(values.data()->GetValues<double>(1)[row]);
    case TypeFamily::kText:
    case TypeFamily::kBinary:
      return std::string(BytesAt(values, row));
    case TypeFamily::kDate:
      return SpellDay(absl::CivilDay(1970) + static_cast<int64_t>(NumberAt(values, row).first));
    case TypeFamily::kTimestamp:
      return SpellMoment(values, row, type.id() == Id::kTimestampLtz ? zone : TimeZone());
    case TypeFamily::kNested:
      return SpellNested(values, row, type, zone);
    default:
      return ToString(ValueAt(values, row));
  }
}

}  // namespace tailrace::maxcompute
