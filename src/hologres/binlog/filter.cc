#include "hologres/binlog/filter.h"

#include <array>

#include "expression/node.h"
#include "hologres/codec/row_writer.h"
#include "hologres/codec/value_decoder.h"
#include "postgres/push_down.h"

namespace tailrace::hologres {
namespace {

using postgres::Scalar;

// The server's numbers for the comparisons, in the order of `Function`, and for NULL tests.
constexpr std::array kComparisons{5, 6, 3, 4, 1, 2};
constexpr int kIsNull = 7;
constexpr int kIsNotNull = 8;

std::string Varint(size_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(0x80 | (number & 0x7f));
  return bytes + static_cast<char>(number);
}

std::string BytesField(int number, const std::string& bytes) {
  return Varint((number << 3) | 2) + Varint(bytes.size()) + bytes;
}

std::string RowOf(int64_t bits, size_t width) {
  auto row = BinaryRowWriter::ForRow(1);
  row.SetFixed(0, bits, width);
  return row.bytes();
}

std::string RowOf(const std::string& text) {
  auto row = BinaryRowWriter::ForRow(1);
  row.SetBytes(0, text);
  return row.bytes();
}

std::optional<std::string> RowOf(const Value& value, const WireColumn& column, Function function) {
  const Scalar scalar = column.source.scalar;
  if (column.source.dimensions > 0 || NeedsText(column.source, column.declared.type))
    return std::nullopt;
  if (const auto* date = std::get_if<Date>(&value); date && scalar == Scalar::kDate)
    return RowOf(date->days, 4);
  if (const auto* text = std::get_if<std::string>(&value); text && scalar == Scalar::kText) {
    return function <= Function::kNotEqual ? std::optional(RowOf(*text)) : std::nullopt;
  }
  const auto* number = std::get_if<int64_t>(&value);
  const bool fits =
      number != nullptr &&
      (scalar == Scalar::kInt8 || (scalar == Scalar::kInt4 && std::in_range<int32_t>(*number)) ||
       (scalar == Scalar::kInt2 && std::in_range<int16_t>(*number)));
  return fits ? std::optional(RowOf(*number, WidthInSlot(InferType(column.source)))) : std::nullopt;
}

class Encoder {
 public:
  explicit Encoder(const std::vector<BoundColumn>& columns) : columns_(columns) {}

  std::string Encode(const Call& call) const {
    if (call.function >= Function::kBuiltin) return "";
    const Expression& first = call.arguments.front();
    if (call.function == Function::kIsNull) return NullTest(kIsNull, first);
    if (const auto* inner = As<Call>(first); inner && call.function == Function::kNot) {
      return inner->function == Function::kIsNull ? NullTest(kIsNotNull, inner->arguments.front())
                                                  : "";
    }
    if (!IsComparison(call.function)) return "";
    if (As<Literal>(first) != nullptr)
      return Comparison(Mirror(call.function), call.arguments[1], first);
    return Comparison(call.function, first, call.arguments[1]);
  }

 private:
  static std::string Filter(int operation, const WireColumn& column, const std::string& row) {
    return BytesField(1, Varint(1 << 3) + Varint(operation) + BytesField(2, column.declared.name) +
                             BytesField(3, row));
  }

  std::string NullTest(int operation, const Expression& subject) const {
    const WireColumn* const column = PhysicalColumnOf(subject, columns_);
    auto null_row = BinaryRowWriter::ForRow(1);
    null_row.SetNull(0);
    return column != nullptr ? Filter(operation, *column, null_row.bytes()) : "";
  }

  std::string Comparison(Function function, const Expression& subject,
                         const Expression& constant) const {
    const WireColumn* const column = PhysicalColumnOf(subject, columns_);
    const auto* literal = As<Literal>(constant);
    if (column == nullptr || literal == nullptr) return "";
    const auto row = RowOf(literal->value, *column, function);
    return row ? Filter(kComparisons.at(static_cast<size_t>(function)), *column, *row) : "";
  }

  const std::vector<BoundColumn>& columns_;
};

}  // namespace

std::string EncodeBinlogFilters(const std::vector<Expression>& filters,
                                const std::vector<BoundColumn>& columns) {
  std::string message;
  for (const Expression& filter : filters) {
    if (const auto* call = As<Call>(filter)) message += Encoder(columns).Encode(*call);
  }
  return message;
}

}  // namespace tailrace::hologres
