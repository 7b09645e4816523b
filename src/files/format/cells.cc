#include "files/format/cells.h"

#include <absl/strings/escaping.h>
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>
#include <arrow/util/value_parsing.h>
#include <fmt/format.h>

#include "core/arrow_bridge.h"
#include "core/disk.h"
#include "core/schema.h"
#include "files/format/conform.h"

namespace tailrace::files {
namespace {

using Id = DataType::Id;

template <typename Number>
std::optional<Number> ToNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  // pandas writes a column of integers so once it has a NULL. "1.000" may mean a thousand.
  if (std::is_integral_v<Number> && text.ends_with(".0")) text.remove_suffix(2);
  return ParseNumber<Number>(text);
}

std::optional<bool> ToFlag(std::string_view text) {
  const std::string word = AsciiLower(text);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  return std::nullopt;
}

std::optional<arrow::Decimal128> ToDecimal(std::string_view text, const DataType& type) {
  constexpr int kMost = DataType::kMaxDecimalPrecision;
  arrow::Decimal128 number;
  int32_t digits = 0;
  int32_t scale = 0;
  if (!arrow::Decimal128::FromString(text, &number, &digits, &scale).ok() || digits > kMost) {
    return std::nullopt;
  }
  if (number == 0) return number;
  if (scale > kMost || digits - scale + type.scale() > kMost) return std::nullopt;
  const auto scaled = number.Rescale(scale, type.scale());
  if (!scaled.ok() || !scaled->FitsInPrecision(type.precision())) return std::nullopt;
  return *scaled;
}

/// Arrow refuses more digits than the unit has, even if they are zeros.
template <typename Parse>
bool ParseWithoutSpareZeros(std::string_view text, Parse parse) {
  if (parse(text)) return true;
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return false;
  const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  const size_t last = text.find_last_not_of('0', end - 1);
  return parse(
      std::string(text.substr(0, last == point ? point : last + 1)).append(text.substr(end)));
}

template <typename ArrowType>
std::optional<typename ArrowType::c_type> ToTicks(std::string_view text,
                                                  const arrow::DataType& type) {
  typename ArrowType::c_type ticks = 0;
  const bool fits = ParseWithoutSpareZeros(text, [&](std::string_view plain) {
    return arrow::internal::ParseValue(static_cast<const ArrowType&>(type), plain.data(),
                                       plain.size(), &ticks);
  });
  return fits ? std::optional(ticks) : std::nullopt;
}

std::optional<int64_t> ToTimestamp(std::string_view text, const arrow::TimestampType& type,
                                   const ZoneShift& shift) {
  int64_t ticks = 0;
  bool is_instant = false;
  const bool fits = ParseWithoutSpareZeros(text, [&](std::string_view plain) {
    return arrow::internal::ParseTimestampISO8601(plain.data(), plain.size(), type.unit(), &ticks,
                                                  &is_instant);
  });
  if (!fits) return std::nullopt;
  if (is_instant != type.timezone().empty()) return ticks;
  return is_instant ? shift.ToWallClock(ticks) : shift.ToInstant(ticks);
}

std::optional<std::string> ToBytes(std::string_view text, const DataType& type) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return std::nullopt;
  if (type.id() == Id::kFixedSizeBinary && std::ssize(bytes) != type.length()) return std::nullopt;
  return bytes;
}

std::string_view Advice(const DataType& type) {
  switch (FamilyOf(type)) {
    case TypeFamily::kBool:
      return "It takes true or false.";
    case TypeFamily::kExactNumber:
    case TypeFamily::kFloat:
      return "It takes a number in its range and scale, with a point for a fraction and no "
             "thousands separator or unit.";
    case TypeFamily::kBinary:
      return "It takes Base64.";
    case TypeFamily::kDate:
      return "It takes YYYY-MM-DD.";
    case TypeFamily::kTime:
      return "It takes HH:MM:SS, with no finer fraction than declared.";
    case TypeFamily::kTimestamp:
      return "It takes YYYY-MM-DD HH:MM:SS, with no finer fraction than declared, and an offset "
             "where the time zone skips or repeats that time.";
    default:
      return "It has another shape.";
  }
}

ArrayPtr ToTexts(std::span<const Cell> cells) {
  int64_t bytes = 0;
  for (const Cell& cell : cells) bytes += std::ssize(cell.value_or(""));
  arrow::StringBuilder texts(Pool());
  Check(texts.Reserve(std::ssize(cells)));
  Check(texts.ReserveData(bytes));
  for (const Cell& cell : cells) cell ? texts.UnsafeAppend(*cell) : texts.UnsafeAppendNull();
  return Unwrap(texts.Finish());
}

/// One column on its way from text to values.
struct Conversion {
  template <typename Builder, typename Convert>
  ArrayPtr With(Convert convert) const {
    constexpr bool kIsBytes = std::is_same_v<Builder, arrow::BinaryBuilder> ||
                              std::is_same_v<Builder, arrow::FixedSizeBinaryBuilder>;
    Builder values(type, Pool());
    Check(values.Reserve(std::ssize(cells)));
    for (size_t i = 0; i < cells.size(); ++i) {
      std::string_view text = cells[i].value_or("");
      if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = Trim(text);
      if (kIsBytes ? !cells[i] : text.empty()) {
        values.UnsafeAppendNull();
      } else if (const auto value = convert(text); !value) {
        parser.Reject(i, text, column);
        values.UnsafeAppendNull();
      } else if constexpr (kIsBytes) {
        Check(values.Append(*value));
      } else {
        values.UnsafeAppend(*value);
      }
    }
    return Unwrap(values.Finish());
  }

  template <typename ArrowType>
  ArrayPtr Numbers() const {
    return With<arrow::NumericBuilder<ArrowType>>(
        [](std::string_view text) { return ToNumber<typename ArrowType::c_type>(text); });
  }

  template <typename ArrowType>
  ArrayPtr Ticks() const {
    return With<arrow::NumericBuilder<ArrowType>>(
        [&](std::string_view text) { return ToTicks<ArrowType>(text, *type); });
  }

  CellParser& parser;
  std::span<const Cell> cells;
  const Field& column;
  std::shared_ptr<arrow::DataType> type = ToArrow(column.type);
};

}  // namespace

ArrayPtr CellParser::Parse(std::span<const Cell> cells, const Field& column) {
  const Conversion convert{*this, cells, column};
  const auto bytes = [&](std::string_view text) { return ToBytes(text, column.type); };
  switch (column.type.id()) {
    case Id::kBool:
      return convert.With<arrow::BooleanBuilder>(ToFlag);
    case Id::kInt8:
      return convert.Numbers<arrow::Int8Type>();
    case Id::kInt16:
      return convert.Numbers<arrow::Int16Type>();
    case Id::kInt32:
      return convert.Numbers<arrow::Int32Type>();
    case Id::kInt64:
      return convert.Numbers<arrow::Int64Type>();
    case Id::kFloat32:
      return convert.Numbers<arrow::FloatType>();
    case Id::kFloat64:
      return convert.Numbers<arrow::DoubleType>();
    case Id::kDecimal:
      return convert.With<arrow::Decimal128Builder>(
          [&](std::string_view text) { return ToDecimal(text, column.type); });
    case Id::kString:
    case Id::kFixedSizeString:
      return ToTexts(cells);
    case Id::kBinary:
      return convert.With<arrow::BinaryBuilder>(bytes);
    case Id::kFixedSizeBinary:
      return convert.With<arrow::FixedSizeBinaryBuilder>(bytes);
    case Id::kDate:
      return convert.Ticks<arrow::Date32Type>();
    case Id::kTime:
      return convert.type->id() == arrow::Type::TIME32 ? convert.Ticks<arrow::Time32Type>()
                                                       : convert.Ticks<arrow::Time64Type>();
    case Id::kTimestamp:
    case Id::kTimestampLtz: {
      const auto& type = static_cast<const arrow::TimestampType&>(*convert.type);
      const ZoneShift shift(zone, type);
      return convert.With<arrow::TimestampBuilder>(
          [&](std::string_view text) { return ToTimestamp(text, type, shift); });
    }
    default:
      for (size_t i = 0; i < cells.size(); ++i) {
        if (cells[i]) Reject(i, cells[i].value(), column);
      }
      return Unwrap(arrow::MakeArrayOfNull(convert.type, std::ssize(cells), Pool()));
  }
}

void CellParser::Reject(size_t index, std::string_view text, const Field& column) {
  ++ignored_errors;
  if (ignores_errors) return;
  throw UnfitCell(
      index, fmt::format("{} does not fit the column '{}', which is declared {}. {} "
                         "Any value can be read as string().",
                         Excerpt(text), column.name, column.type.ToString(), Advice(column.type)));
}

std::string Excerpt(std::string_view text) {
  size_t size = std::min<size_t>(text.size(), 80);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return fmt::format("'{}{}'", ReplaceAll(Printable(text.substr(0, size)), "\\\"", "\""),
                     size < text.size() ? "..." : "");
}

}  // namespace tailrace::files
