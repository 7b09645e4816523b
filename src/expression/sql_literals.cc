#include "expression/sql_literals.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <array>

#include "core/calendar.h"
#include "core/text.h"
#include "expression/builtins/clock.h"
#include "expression/builtins/decimal.h"
#include "expression/node.h"
#include "expression/sql_types.h"
#include "tailrace/functions.h"

namespace tailrace::sql {
namespace {

using enum Token::Kind;

/// Exact unless it has an exponent. Each digit of a decimal counts, so 0.05 has three.
Expression TakeNumber(Cursor& cursor, const std::string& sign) {
  const Token& token = cursor.Take();
  std::string digits = sign + (token.text.starts_with('.') ? "0" : "") + token.text;
  if (digits.find_first_of("eE") != std::string::npos) {
    if (const auto number = ParseNumber<double>(digits)) return *number;
    cursor.FailAt(token, "this number is out of range");
  }
  if (digits.ends_with('.')) digits.pop_back();
  if (const auto number = ParseNumber<int64_t>(digits)) return *number;
  try {
    const Expression number = Decimal{digits};
    const DataType& type = As<Literal>(number)->type;
    const auto typed = static_cast<int>(std::ranges::count_if(token.text, absl::ascii_isdigit));
    const int precision = std::min(typed, DataType::kMaxDecimalPrecision);
    return Lit(Decimal{digits}, DataType::Decimal(precision, type.scale()));
  } catch (const Error&) {
    cursor.FailAt(token, "this number has too many digits");
  }
}

Expression TakeBytes(Cursor& cursor) {
  const Token& token = cursor.Take();
  if (token.text.size() % 2 != 0 || !std::ranges::all_of(token.text, absl::ascii_isxdigit))
    cursor.FailAt(token, "expected pairs of hexadecimal digits");
  return Bytes{absl::HexStringToBytes(token.text)};
}

/// A time is as precise as it is written.
std::optional<Expression> TakeTemporal(Cursor& cursor) {
  const Token& text = cursor.Peek(1);
  const size_t point = text.text.find('.');
  const int digits =
      point == std::string::npos ? 0 : static_cast<int>(text.text.size() - point - 1);
  const auto take = [&](auto parsed, const DataType& type, std::string_view form) {
    if (!parsed)
      cursor.FailAt(text, fmt::format("expected a valid value in the form of '{}'", form));
    cursor.Take();
    return Lit(*parsed, type);
  };
  if (cursor.Accept("DATE")) return take(ParseDate(text.text), DataType::Date(), "2026-01-15");
  if (cursor.Accept("TIME"))
    return take(ParseTime(text.text), DataType::Time(std::min(digits, 9)), "23:59:59");
  if (!cursor.Accept("TIMESTAMP")) return std::nullopt;
  return take(ParseTimestamp(text.text), DataType::Timestamp(std::min(digits, 9)),
              "2026-01-15 23:59:59");
}

/// A part of an interval such as '1 02:30' DAY TO MINUTE.
struct IntervalField {
  std::string_view unit;
  /// What comes between it and the field before, and how many of it make one of that.
  char separator = 0;
  int64_t per_previous = 0;
};

constexpr auto kIntervalFields = std::to_array<IntervalField>({{"YEAR"},
                                                               {"MONTH", '-', 12},
                                                               {"QUARTER"},
                                                               {"WEEK"},
                                                               {"DAY"},
                                                               {"HOUR", ' ', 24},
                                                               {"MINUTE", ':', 60},
                                                               {"SECOND", ':', 60}});

const IntervalField* TakeIntervalField(Cursor& cursor) {
  const Token& token = cursor.Peek();
  const auto* field = std::ranges::find(kIntervalFields, TakeUnit(cursor), &IntervalField::unit);
  if (field == kIntervalFields.end()) cursor.FailAt(token, "expected a unit from YEAR to SECOND");
  TakeSizes(cursor);
  return field;
}

Expression TakeInterval(Cursor& cursor) {
  int sign = cursor.Accept("-") ? -1 : 1;
  if (cursor.Peek().kind != kText) cursor.Unexpected("a length in quotes, as in INTERVAL '5' DAY");
  const Token& token = cursor.Take();
  const IntervalField* const first = TakeIntervalField(cursor);
  const IntervalField* const last = cursor.Accept("TO") ? TakeIntervalField(cursor) : first;
  const auto require = [&](bool holds) {
    if (!holds) cursor.FailAt(token, "this length does not suit the interval's units");
  };

  std::string_view text = Trim(token.text);
  if (text.starts_with('-')) sign = -sign;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  int64_t count = TakeDigits(text, 1, 10).value_or(-1);
  require(count >= 0 && first <= last);
  for (const IntervalField& field : std::span(first + 1, last + 1)) {
    require(field.per_previous > 0 && text.starts_with(field.separator));
    text.remove_prefix(1);
    const int64_t part = TakeDigits(text, 1, 2).value_or(field.per_previous);
    require(part < field.per_previous);
    count = (count * field.per_previous) + part;
  }
  if (text.empty()) return fn::Interval(sign * count, std::string(last->unit));
  const auto millis =
      static_cast<int64_t>(ParseDecimal(text, 3, Rounding::kTowardZero).value_or(-1));
  require(last->unit == "SECOND" && text.starts_with('.') && millis >= 0 && millis < 1000);
  return fn::Interval(sign * ((count * 1000) + millis), "MILLISECOND");
}

}  // namespace

std::optional<Expression> TakeLiteral(Cursor& cursor) {
  if (cursor.Accept("NULL")) return Expression(Value());
  if (cursor.Accept("TRUE")) return Expression(true);
  if (cursor.Accept("FALSE")) return Expression(false);
  if (cursor.Accept("INTERVAL")) return TakeInterval(cursor);
  if (cursor.Peek(1).kind == kNumber && cursor.Accept("-")) return TakeNumber(cursor, "-");
  switch (cursor.Peek().kind) {
    case kNumber:
      return TakeNumber(cursor, "");
    case kText:
      return Expression(cursor.Take().text);
    case kHexText:
      return TakeBytes(cursor);
    default:
      return cursor.Peek(1).kind == kText ? TakeTemporal(cursor) : std::nullopt;
  }
}

std::string TakeUnit(Cursor& cursor) {
  if (cursor.Peek().kind != kWord) cursor.Unexpected("a unit, such as DAY");
  std::string unit = AsciiUpper(cursor.Take().text);
  if (unit.ends_with('S')) unit.pop_back();
  return unit;
}

}  // namespace tailrace::sql
