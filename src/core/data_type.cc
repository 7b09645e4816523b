#include "tailrace/data_type.h"

#include <array>
#include <limits>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "core/schema.h"

namespace tailrace {
namespace {

constexpr int kMaxFractionDigits = 9;
constexpr int kMaxLength = std::numeric_limits<int>::max();

// In the order of DataType::Id.
constexpr auto kConstructorNames = std::to_array<std::string_view>({
    "null",
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "float32",
    "float64",
    "decimal",
    "string",
    "fixed_size_string",
    "binary",
    "fixed_size_binary",
    "date",
    "time",
    "timestamp",
    "timestamp_ltz",
    "list",
    "map",
    "struct",
});

int InRange(std::string_view what, int value, int low, int high) {
  if (value < low || value > high) {
    Fail(ErrorKind::kInvalidArgument, "The {} must be from {} to {}, not {}.", what, low, high,
         value);
  }
  return value;
}

int FractionDigits(int precision) { return InRange("precision", precision, 0, kMaxFractionDigits); }

std::string ArgumentsOf(const DataType& type) {
  using enum DataType::Id;
  Names arguments;
  switch (type.id()) {
    case kDecimal:
      return fmt::format("{}, {}", type.precision(), type.scale());
    case kFixedSizeString:
    case kFixedSizeBinary:
    case kTime:
    case kTimestamp:
    case kTimestampLtz:
      return std::to_string(type.precision());
    case kStruct:
      for (const Field& field : type.children()) {
        arguments.push_back(fmt::format("'{}': {}", field.name, field.type.ToString()));
      }
      return "{" + Join(arguments) + "}";
    default:
      for (const Field& field : type.children()) arguments.push_back(field.type.ToString());
      return Join(arguments);
  }
}

}  // namespace

DataType::DataType(Id id, int size, int scale) : id_(id), size_(size), scale_(scale) {}

DataType::DataType(Id id, std::vector<Field> children) : id_(id), children_(std::move(children)) {}

DataType DataType::Null() { return DataType(Id::kNull); }
DataType DataType::Bool() { return DataType(Id::kBool); }
DataType DataType::Int8() { return DataType(Id::kInt8); }
DataType DataType::Int16() { return DataType(Id::kInt16); }
DataType DataType::Int32() { return DataType(Id::kInt32); }
DataType DataType::Int64() { return DataType(Id::kInt64); }
DataType DataType::Float32() { return DataType(Id::kFloat32); }
DataType DataType::Float64() { return DataType(Id::kFloat64); }
DataType DataType::String() { return DataType(Id::kString); }
DataType DataType::Binary() { return DataType(Id::kBinary); }
DataType DataType::Date() { return DataType(Id::kDate); }
DataType DataType::Time(int precision) { return DataType(Id::kTime, FractionDigits(precision)); }

DataType DataType::Timestamp(int precision) {
  return DataType(Id::kTimestamp, FractionDigits(precision));
}

DataType DataType::TimestampLtz(int precision) {
  return DataType(Id::kTimestampLtz, FractionDigits(precision));
}

DataType DataType::Decimal(int precision, int scale) {
  InRange("precision of a decimal", precision, 1, kMaxDecimalPrecision);
  return DataType(Id::kDecimal, precision, InRange("scale of this decimal", scale, 0, precision));
}

DataType DataType::FixedSizeString(int length) {
  return DataType(Id::kFixedSizeString, InRange("length", length, 1, kMaxLength));
}

DataType DataType::FixedSizeBinary(int length) {
  return DataType(Id::kFixedSizeBinary, InRange("length", length, 1, kMaxLength));
}

DataType DataType::List(DataType element) { return {Id::kList, {{"item", std::move(element)}}}; }

DataType DataType::Map(DataType key, DataType value) {
  return {Id::kMap, {{"key", std::move(key)}, {"value", std::move(value)}}};
}

DataType DataType::Struct(std::vector<Field> fields) {
  CheckNames(fields);
  return {Id::kStruct, std::move(fields)};
}

DataType DataType::NotNull() const {
  if (id_ == Id::kNull) Fail(ErrorKind::kInvalidArgument, "The type null() is always nullable.");
  DataType type = *this;
  type.nullable_ = false;
  return type;
}

DataType DataType::Nullable() const {
  DataType type = *this;
  type.nullable_ = true;
  return type;
}

std::string DataType::ToString() const {
  return fmt::format("{}({}){}", kConstructorNames.at(static_cast<size_t>(id_)), ArgumentsOf(*this),
                     nullable_ ? "" : ".not_null()");
}

bool DataType::operator==(const DataType& other) const = default;

}  // namespace tailrace
