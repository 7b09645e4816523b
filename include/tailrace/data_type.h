#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tailrace/export.h"

namespace tailrace {

struct Field;

/// A column's type. It is nullable until `NotNull()` says otherwise.
class TAILRACE_EXPORT DataType {
 public:
  enum class Id : uint8_t {
    kNull,
    kBool,
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kFloat32,
    kFloat64,
    kDecimal,
    kString,
    kFixedSizeString,
    kBinary,
    kFixedSizeBinary,
    kDate,
    kTime,
    kTimestamp,
    kTimestampLtz,
    kList,
    kMap,
    kStruct,
  };

  static constexpr int kMaxDecimalPrecision = 38;

  static DataType Null();
  static DataType Bool();
  static DataType Int8();
  static DataType Int16();
  static DataType Int32();
  static DataType Int64();
  static DataType Float32();
  static DataType Float64();
  static DataType Decimal(int precision, int scale);
  static DataType String();
  static DataType FixedSizeString(int length);
  static DataType Binary();
  static DataType FixedSizeBinary(int length);
  static DataType Date();
  static DataType Time(int precision = 0);
  static DataType Timestamp(int precision = 6);
  static DataType TimestampLtz(int precision = 6);
  static DataType List(DataType element);
  static DataType Map(DataType key, DataType value);
  static DataType Struct(std::vector<Field> fields);

  DataType NotNull() const;
  DataType Nullable() const;

  Id id() const { return id_; }
  bool nullable() const { return nullable_; }
  /// All digits of a decimal, or the fraction digits of a time or timestamp.
  int precision() const { return size_; }
  int scale() const { return scale_; }
  /// The characters or bytes of a fixed-size type.
  int length() const { return size_; }
  /// A list's element, a map's key and value, or a struct's fields.
  const std::vector<Field>& children() const { return children_; }

  /// The declaration as Python spells it, such as "list(decimal(12, 2))".
  std::string ToString() const;

  bool operator==(const DataType& other) const;

 private:
  explicit DataType(Id id, int size = 0, int scale = 0);
  DataType(Id id, std::vector<Field> children);

  Id id_;
  bool nullable_ = true;
  int size_ = 0;
  int scale_ = 0;
  std::vector<Field> children_;
};

struct Field {
  std::string name;
  DataType type;

  bool operator==(const Field&) const = default;
};

using Schema = std::vector<Field>;

}  // namespace tailrace
