#include "maxcompute/types.h"

#include <absl/strings/ascii.h>

#include <array>

#include "core/fail.h"
#include "core/text.h"

namespace tailrace::maxcompute {
namespace {

using Kind = StoredType::Kind;

constexpr int kMaxNesting = 64;
constexpr int kLegacyPrecision = 54;
constexpr int kLegacyScale = 18;

// In the order of StoredType::Kind.
constexpr auto kKindNames = std::to_array<std::string_view>({"boolean",
                                                             "tinyint",
                                                             "smallint",
                                                             "int",
                                                             "bigint",
                                                             "float",
                                                             "double",
                                                             "decimal",
                                                             "string",
                                                             "varchar",
                                                             "char",
                                                             "json",
                                                             "binary",
                                                             "date",
                                                             "datetime",
                                                             "timestamp",
                                                             "timestamp_ntz",
                                                             "interval_year_month",
                                                             "interval_day_time",
                                                             "array",
                                                             "map",
                                                             "struct",
                                                             "vector"});

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : rest_(text) {}

  StoredType ParseAll() {
    StoredType type = Parse(0);
    return is_valid_ && Trim(rest_).empty() ? type : StoredType{};
  }

 private:
  StoredType Parse(int depth) {
    const auto* const name = std::ranges::find(kKindNames, AsciiLower(Word()));
    StoredType type{static_cast<Kind>(name - kKindNames.begin())};
    is_valid_ &= type.kind != Kind::kUnknown && depth < kMaxNesting;
    if (!is_valid_) return type;
    if (type.kind == Kind::kDecimal) {
      ParseDigits(type);
    } else if (type.kind == Kind::kChar || type.kind == Kind::kVarchar) {
      Expect('(');
      type.size = Number();
      Expect(')');
    } else if (type.kind == Kind::kVector) {
      Expect('(');
      const Kind element = type.children.emplace_back(Column{"", Parse(depth + 1)}).type.kind;
      Expect(',');
      type.size = Number();
      Expect(')');
      is_valid_ &= element == Kind::kFloat || element == Kind::kDouble;
    } else if (type.kind >= Kind::kArray) {
      ParseChildren(type, depth);
    }
    return type;
  }

  void ParseDigits(StoredType& type) {
    type.size = kLegacyPrecision;
    type.scale = kLegacyScale;
    if (!Accept('(')) return;
    type.size = Number();
    type.scale = Accept(',') ? Number() : 0;
    Expect(')');
    is_valid_ &= type.size > 0 && type.scale <= std::min(type.size, DataType::kMaxDecimalPrecision);
  }

  void ParseChildren(StoredType& type, int depth) {
    Expect('<');
    do {
      std::string name;
      if (type.kind == Kind::kStruct) {
        name = FieldName();
        Expect(':');
      }
      type.children.push_back({std::move(name), Parse(depth + 1)});
    } while (is_valid_ && Accept(','));
    Expect('>');
    if (type.kind == Kind::kStruct) return;
    is_valid_ &= type.children.size() == (type.kind == Kind::kMap ? 2U : 1U);
  }

  std::string FieldName() {
    if (!Accept('`')) return std::string(Word());
    std::string name;
    while (!rest_.empty() && (rest_[0] != '`' || rest_.starts_with("``"))) {
      name += rest_[0];
      rest_.remove_prefix(rest_[0] == '`' ? 2 : 1);
    }
    Expect('`');
    return name;
  }

  std::string_view Word() {
    rest_ = Trim(rest_);
    const std::string_view word = rest_.substr(0, rest_.find_first_of("<>(),: \t\n"));
    rest_.remove_prefix(word.size());
    return word;
  }

  int Number() {
    const int number = ParseNumber<int>(Word()).value_or(-1);
    is_valid_ &= number >= 0;
    return number;
  }

  bool Accept(char symbol) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char symbol) { is_valid_ &= Accept(symbol); }

  std::string_view rest_;
  bool is_valid_ = true;
};

DataType Infer(const StoredType& type) {
  const auto child = [&](size_t index) { return Infer(type.children[index].type); };
  switch (type.kind) {
    case Kind::kBoolean:
      return DataType::Bool();
    case Kind::kTinyint:
      return DataType::Int8();
    case Kind::kSmallint:
      return DataType::Int16();
    case Kind::kInt:
      return DataType::Int32();
    case Kind::kBigint:
    case Kind::kIntervalYearMonth:
      return DataType::Int64();
    case Kind::kFloat:
      return DataType::Float32();
    case Kind::kDouble:
      return DataType::Float64();
    case Kind::kDecimal:
      return DataType::Decimal(std::min(type.size, DataType::kMaxDecimalPrecision), type.scale);
    case Kind::kBinary:
      return DataType::Binary();
    case Kind::kDate:
      return DataType::Date();
    case Kind::kDatetime:
      return DataType::TimestampLtz(3);
    case Kind::kTimestamp:
      return DataType::TimestampLtz(9);
    case Kind::kTimestampNtz:
      return DataType::Timestamp(9);
    case Kind::kIntervalDayTime:
      return DataType::Decimal(28, 9);
    case Kind::kArray:
    case Kind::kVector:
      return DataType::List(child(0));
    case Kind::kMap:
      return DataType::Map(child(0), child(1));
    case Kind::kStruct: {
      Schema fields;
      for (const Column& field : type.children) fields.push_back({field.name, Infer(field.type)});
      return DataType::Struct(std::move(fields));
    }
    default:
      return DataType::String();
  }
}

}  // namespace

StoredType StoredType::Parse(std::string_view text) {
  StoredType type = TypeParser(text).ParseAll();
  type.text = text;
  return type;
}

bool IsSameName(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, absl::ascii_tolower, absl::ascii_tolower);
}

Names NamesOf(const std::vector<Column>& columns) {
  Names names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

DataType InferType(const Column& column) {
  if (column.type.kind == Kind::kUnknown) {
    Fail(ErrorKind::kUnsupported,
         "The column '{}' has the type {}, which tailrace does not know. Leave it out.",
         column.name, column.type.text);
  }
  return Infer(column.type);
}

}  // namespace tailrace::maxcompute
