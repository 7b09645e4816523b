#include "expression/sql_types.h"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "core/text.h"

namespace tailrace::sql {
namespace {

using enum Token::Kind;

class TypeReader {
 public:
  explicit TypeReader(Cursor& cursor) : cursor_(cursor) {}

  TypeName Whole() { return {Type(0), max_length_}; }

 private:
  DataType Type(int depth) {
    DataType type = WithNullability(Bare(Deeper(depth)));
    while (cursor_.Accept("ARRAY")) {
      depth = Deeper(depth);
      type = WithNullability(DataType::List(type));
    }
    return type;
  }

  int Deeper(int depth) const {
    constexpr int kMaxDepth = 32;
    if (depth == kMaxDepth) cursor_.FailAt(cursor_.Peek(), "this type is nested too deeply");
    return depth + 1;
  }

  DataType WithNullability(const DataType& type) {
    const Token& token = cursor_.Peek();
    if (cursor_.Accept("NOT NULL")) return cursor_.At(token, [&] { return type.NotNull(); });
    cursor_.Accept("NULL");
    return type;
  }

  DataType Bare(int depth) {
    if (cursor_.Accept("ARRAY <")) return DataType::List(TypeBefore(">", depth));
    if (cursor_.Accept("MAP <")) {
      const DataType key = TypeBefore(",", depth);
      return DataType::Map(key, TypeBefore(">", depth));
    }
    if (cursor_.Accept("ROW <")) return Row(">", depth);
    if (cursor_.Accept("ROW (")) return Row(")", depth);
    return Scalar();
  }

  DataType TypeBefore(std::string_view end, int depth) {
    DataType type = Type(depth);
    cursor_.Expect(end);
    return type;
  }

  DataType Row(std::string_view end, int depth) {
    const Token& first = cursor_.Peek();
    std::vector<Field> fields;
    do {
      if (cursor_.Peek().kind != kWord && cursor_.Peek().kind != kQuotedName)
        cursor_.Unexpected("a field's name");
      const Token& name = cursor_.Take();
      fields.push_back({name.text, Type(depth)});
      if (cursor_.Peek().kind == kText) cursor_.Take();  // Its description.
    } while (cursor_.Accept(","));
    cursor_.Expect(end);
    return cursor_.At(first, [&] { return DataType::Struct(fields); });
  }

  DataType Scalar() {
    static constexpr auto kPlain = std::to_array<std::pair<std::string_view, DataType (*)()>>({
        {"BOOLEAN", DataType::Bool},
        {"TINYINT", DataType::Int8},
        {"SMALLINT", DataType::Int16},
        {"INT", DataType::Int32},
        {"INTEGER", DataType::Int32},
        {"BIGINT", DataType::Int64},
        {"FLOAT", DataType::Float32},
        {"DOUBLE PRECISION", DataType::Float64},
        {"DOUBLE", DataType::Float64},
        {"STRING", DataType::String},
        {"BYTES", DataType::Binary},
        {"DATE", DataType::Date},
        {"NULL", DataType::Null},
    });
    static constexpr auto kUnsupported =
        std::to_array<std::string_view>({"INTERVAL", "MULTISET", "RAW", "VARIANT"});
    for (const auto& [spelling, make] : kPlain) {
      if (cursor_.Accept(spelling)) return make();
    }
    const Token& word = cursor_.Take();
    if (IsAnyOf(word, kUnsupported)) {
      cursor_.FailAt(word, fmt::format("the type {} is not supported", word.text),
                     ErrorKind::kUnsupported);
    }
    std::string name = word.kind == kWord ? AsciiUpper(word.text) : "";
    const std::vector<int> sizes = TakeSizes(cursor_);
    if (cursor_.Accept("WITH LOCAL TIME ZONE")) name += "_LTZ";
    if (name == "TIME" || name == "TIMESTAMP") cursor_.Accept("WITHOUT TIME ZONE");
    if (auto type = cursor_.At(word, [&] { return Sized(name, sizes); })) return *std::move(type);
    cursor_.FailAt(word, "expected a type, such as STRING, BIGINT, DECIMAL(12, 2) or ARRAY<INT>");
  }

  std::optional<DataType> Sized(const std::string& name, const std::vector<int>& sizes) {
    const auto size_or = [&](size_t index, int usual) {
      return index < sizes.size() ? sizes[index] : usual;
    };
    if (name == "DECIMAL" || name == "DEC" || name == "NUMERIC")
      return DataType::Decimal(size_or(0, 10), size_or(1, 0));
    if (sizes.size() > 1) return std::nullopt;
    if (name == "VARCHAR" || name == "VARBINARY") {
      constexpr int kAnyLength = std::numeric_limits<int>::max();
      if (size_or(0, kAnyLength) != kAnyLength) max_length_ = sizes[0];
      return name == "VARCHAR" ? DataType::String() : DataType::Binary();
    }
    if (name == "CHAR") return DataType::FixedSizeString(size_or(0, 1));
    if (name == "BINARY") return DataType::FixedSizeBinary(size_or(0, 1));
    if (name == "TIME") return DataType::Time(size_or(0, 0));
    if (name == "TIMESTAMP") return DataType::Timestamp(size_or(0, 6));
    if (name == "TIMESTAMP_LTZ") return DataType::TimestampLtz(size_or(0, 6));
    return std::nullopt;
  }

  Cursor& cursor_;
  std::optional<int> max_length_;
};

}  // namespace

TypeName TakeType(Cursor& cursor) { return TypeReader(cursor).Whole(); }

std::vector<int> TakeSizes(Cursor& cursor) {
  std::vector<int> sizes;
  if (!cursor.Accept("(")) return sizes;
  do {
    const auto size = ParseNumber<int>(cursor.Peek().text);
    if (cursor.Peek().kind != kNumber || !size) cursor.Unexpected("a whole number");
    cursor.Take();
    sizes.push_back(*size);
  } while (sizes.size() < 2 && cursor.Accept(","));
  cursor.Expect(")");
  return sizes;
}

}  // namespace tailrace::sql
