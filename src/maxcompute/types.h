#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "tailrace/data_type.h"

namespace tailrace::maxcompute {

struct Column;

/// A type as MaxCompute stores it.
struct StoredType {
  enum class Kind : uint8_t {
    kBoolean,
    kTinyint,
    kSmallint,
    kInt,
    kBigint,
    kFloat,
    kDouble,
    kDecimal,
    kString,
    kVarchar,
    kChar,
    kJson,
    kBinary,
    kDate,
    kDatetime,
    kTimestamp,
    kTimestampNtz,
    kIntervalYearMonth,
    kIntervalDayTime,
    kArray,
    kMap,
    kStruct,
    kVector,
    kUnknown,  ///< Newer than this code. A table may have such a column, if it is left alone.
  };

  /// From a spelling such as "map<string,decimal(9,3)>".
  static StoredType Parse(std::string_view text);

  Kind kind = Kind::kUnknown;
  /// A decimal's precision, a text's length or a vector's dimension.
  int size = 0;
  int scale = 0;
  std::vector<Column> children;
  /// As the service spells it.
  std::string text = {};
};

struct Column {
  std::string name;
  StoredType type;
  bool nullable = true;
};

/// MaxCompute's names ignore case.
bool IsSameName(std::string_view left, std::string_view right);

/// The position of the element that has this `name`, or -1.
template <typename Named>
int FindNamed(const std::vector<Named>& all, std::string_view name) {
  for (size_t i = 0; i < all.size(); ++i) {
    if (IsSameName(all[i].name, name)) return static_cast<int>(i);
  }
  return -1;
}

Names NamesOf(const std::vector<Column>& columns);

/// Throws, naming the column, if its type is unknown.
DataType InferType(const Column& column);

}  // namespace tailrace::maxcompute
