#include "core/arrow_bridge.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/initialize.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <new>

#include "core/fail.h"
#include "core/overloaded.h"

namespace tailrace {
namespace {

arrow::TimeUnit::type UnitFor(int fraction_digits) {
  return static_cast<arrow::TimeUnit::type>((fraction_digits + 2) / 3);
}

int64_t ToMicros(int64_t ticks, arrow::TimeUnit::type unit) {
  const auto times = [&](int64_t factor) {
    if (!__builtin_mul_overflow(ticks, factor, &ticks)) return ticks;
    Fail(ErrorKind::kData,
         "A time is over 290,000 years from 1970, which a value cannot hold. Read it through "
         "Arrow.");
  };
  switch (unit) {
    case arrow::TimeUnit::SECOND:
      return times(1'000'000);
    case arrow::TimeUnit::MILLI:
      return times(1000);
    case arrow::TimeUnit::MICRO:
      return ticks;
    default:
      if (ticks % 1000 == 0) return ticks / 1000;
      Fail(ErrorKind::kData,
           "A time has nanoseconds, which a value cannot hold. Read it through Arrow or pandas.");
  }
}

struct ParsedDecimal {
  arrow::Decimal128 unscaled;
  int precision = 0;
  int scale = 0;
};

ParsedDecimal Parse(const Decimal& number) {
  ParsedDecimal parsed;
  const arrow::Status status = arrow::Decimal128::FromString(number.digits, &parsed.unscaled,
                                                             &parsed.precision, &parsed.scale);
  parsed.precision = std::max({parsed.precision, parsed.scale, 1});
  if (!status.ok() || parsed.precision > DataType::kMaxDecimalPrecision) {
    Fail(ErrorKind::kInvalidArgument, "'{}' is not a decimal number of at most 38 digits.",
         number.digits);
  }
  return parsed;
}

std::shared_ptr<arrow::Scalar> ToScalar(const Value& value) {
  const auto type = ToArrow(TypeOf(value));
  const auto make = [&](auto content) { return Unwrap(arrow::MakeScalar(type, content)); };
  return std::visit<std::shared_ptr<arrow::Scalar>>(
      Overloaded{
          [&](std::monostate) { return arrow::MakeNullScalar(type); },
          [&](const std::string& text) { return make(arrow::Buffer::FromString(text)); },
          [&](const Bytes& bytes) { return make(arrow::Buffer::FromString(bytes.data)); },
          [&](const Decimal& number) { return make(Parse(number).unscaled); },
          [&](Date date) { return make(date.days); },
          [&]<typename T>(const T& other) {
            if constexpr (std::is_arithmetic_v<T>) {
              return make(other);
            } else if constexpr (requires { other.micros; }) {
              return make(other.micros);
            } else {
              return nullptr;  // TypeOf has refused it.
            }
          },
      },
      value);
}

template <typename ArrayType>
auto ViewAt(const arrow::Array& array, int64_t index) {
  return static_cast<const ArrayType&>(array).GetView(index);
}

template <typename ArrayType>
int64_t MicrosAt(const arrow::Array& array, int64_t index) {
  using Type = ArrayType::TypeClass;
  const auto& type = static_cast<const Type&>(*array.type());
  return ToMicros(ViewAt<ArrayType>(array, index), type.unit());
}

Decimal DecimalAt(const arrow::Decimal128Array& array, int64_t index) {
  // Arrow's own spelling gives a small number an exponent.
  const auto scale =
      static_cast<size_t>(static_cast<const arrow::Decimal128Type&>(*array.type()).scale());
  std::string digits = arrow::Decimal128(array.GetValue(index)).ToIntegerString();
  if (scale == 0) return {digits};
  const size_t sign = digits.starts_with('-') ? 1 : 0;
  if (digits.size() - sign <= scale) digits.insert(sign, scale + 1 - (digits.size() - sign), '0');
  return {digits.insert(digits.size() - scale, 1, '.')};
}

std::vector<Value> ItemsAt(const arrow::ListArray& lists, int64_t index) {
  std::vector<Value> items;
  items.reserve(lists.value_length(index));
  for (int32_t i = lists.value_offset(index); i < lists.value_offset(index + 1); ++i) {
    items.push_back(ValueAt(*lists.values(), i));
  }
  return items;
}

Map EntriesAt(const arrow::MapArray& maps, int64_t index) {
  const auto& pairs = static_cast<const arrow::StructArray&>(*maps.values());
  Map map;
  for (int32_t i = maps.value_offset(index); i < maps.value_offset(index + 1); ++i) {
    map.entries.emplace_back(ValueAt(*pairs.field(0), i), ValueAt(*pairs.field(1), i));
  }
  return map;
}

Struct FieldsAt(const arrow::StructArray& structs, int64_t index) {
  Struct row;
  for (int i = 0; i < structs.num_fields(); ++i) {
    row.fields.emplace_back(structs.type()->field(i)->name(), ValueAt(*structs.field(i), index));
  }
  return row;
}

}  // namespace

void Fail(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  throw Error(status.IsInvalid() ? ErrorKind::kData : ErrorKind::kOther, status.message());
}

arrow::Datum CallKernel(const std::string& name, const std::vector<arrow::Datum>& arguments,
                        const arrow::compute::FunctionOptions* options) {
  static const arrow::Status kRegistered = arrow::compute::Initialize();
  Check(kRegistered);
  arrow::compute::ExecContext context(Pool());
  return Unwrap(arrow::compute::CallFunction(name, arguments, options, &context));
}

std::shared_ptr<arrow::DataType> ToArrow(const DataType& type) {
  using enum DataType::Id;
  const auto child = [&](size_t index) { return ToArrow(type.children()[index].type); };
  switch (type.id()) {
    case kNull:
      return arrow::null();
    case kBool:
      return arrow::boolean();
    case kInt8:
      return arrow::int8();
    case kInt16:
      return arrow::int16();
    case kInt32:
      return arrow::int32();
    case kInt64:
      return arrow::int64();
    case kFloat32:
      return arrow::float32();
    case kFloat64:
      return arrow::float64();
    case kDecimal:
      return arrow::decimal128(type.precision(), type.scale());
    case kString:
    case kFixedSizeString:
      return arrow::utf8();
    case kBinary:
      return arrow::binary();
    case kFixedSizeBinary:
      return arrow::fixed_size_binary(type.length());
    case kDate:
      return arrow::date32();
    case kTime:
      return (type.precision() <= 3 ? arrow::time32 : arrow::time64)(UnitFor(type.precision()));
    case kTimestamp:
      return arrow::timestamp(UnitFor(type.precision()));
    case kTimestampLtz:
      return arrow::timestamp(UnitFor(type.precision()), "UTC");
    case kList:
      return arrow::list(child(0));
    case kMap:
      return arrow::map(child(0), child(1));
    default:
      return arrow::struct_(ToArrow(type.children())->fields());
  }
}

std::shared_ptr<arrow::Schema> ToArrow(const Schema& schema) {
  arrow::FieldVector fields;
  for (const Field& field : schema) fields.push_back(arrow::field(field.name, ToArrow(field.type)));
  return arrow::schema(std::move(fields));
}

DataType TypeOf(const Value& value) {
  return std::visit(
      Overloaded{
          [](std::monostate) { return DataType::Null(); },
          [](bool) { return DataType::Bool(); },
          [](int64_t n) {
            return std::in_range<int32_t>(n) ? DataType::Int32() : DataType::Int64();
          },
          [](double) { return DataType::Float64(); },
          [](const std::string&) { return DataType::String(); },
          [](const Bytes&) { return DataType::Binary(); },
          [](const Decimal& number) {
            const ParsedDecimal parsed = Parse(number);
            return DataType::Decimal(parsed.precision, parsed.scale);
          },
          [](Date) { return DataType::Date(); },
          [](Time) { return DataType::Time(6); },
          [](Timestamp) { return DataType::Timestamp(); },
          [](Instant) { return DataType::TimestampLtz(); },
          [](const auto& /*nested*/) -> DataType {
            Fail(ErrorKind::kInvalidType,
                 "A list, map or struct cannot be a constant; in_() takes several values.");
          },
      },
      value);
}

std::shared_ptr<arrow::Scalar> ToScalar(const Value& value, const DataType& type) {
  if (value.is_null()) return arrow::MakeNullScalar(ToArrow(type));
  // Arrow judges a cast from an integer to a decimal by the types, and one from text by the value.
  const bool through_text =
      type.id() == DataType::Id::kDecimal && !std::holds_alternative<std::string>(value);
  const auto cast =
      arrow::compute::Cast(ToScalar(through_text ? Value(ToString(value)) : value), ToArrow(type));
  if (!cast.ok()) {
    Fail(ErrorKind::kInvalidArgument, "The constant {} does not fit {}.", ToString(value),
         type.ToString());
  }
  return cast->scalar();
}

Value ValueAt(const arrow::Array& array, int64_t index) {
  if (array.IsNull(index)) return {};
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return ViewAt<arrow::BooleanArray>(array, index);
    case arrow::Type::INT8:
      return int64_t{ViewAt<arrow::Int8Array>(array, index)};
    case arrow::Type::INT16:
      return int64_t{ViewAt<arrow::Int16Array>(array, index)};
    case arrow::Type::INT32:
      return int64_t{ViewAt<arrow::Int32Array>(array, index)};
    case arrow::Type::INT64:
      return ViewAt<arrow::Int64Array>(array, index);
    case arrow::Type::FLOAT:
      return double{ViewAt<arrow::FloatArray>(array, index)};
    case arrow::Type::DOUBLE:
      return ViewAt<arrow::DoubleArray>(array, index);
    case arrow::Type::DECIMAL128:
      return DecimalAt(static_cast<const arrow::Decimal128Array&>(array), index);
    case arrow::Type::STRING:
      return std::string(ViewAt<arrow::StringArray>(array, index));
    case arrow::Type::BINARY:
      return Bytes{std::string(ViewAt<arrow::BinaryArray>(array, index))};
    case arrow::Type::FIXED_SIZE_BINARY:
      return Bytes{std::string(ViewAt<arrow::FixedSizeBinaryArray>(array, index))};
    case arrow::Type::DATE32:
      return Date{ViewAt<arrow::Date32Array>(array, index)};
    case arrow::Type::TIME32:
      return Time{MicrosAt<arrow::Time32Array>(array, index)};
    case arrow::Type::TIME64:
      return Time{MicrosAt<arrow::Time64Array>(array, index)};
    case arrow::Type::TIMESTAMP: {
      const int64_t micros = MicrosAt<arrow::TimestampArray>(array, index);
      const auto& type = static_cast<const arrow::TimestampType&>(*array.type());
      return type.timezone().empty() ? Value(Timestamp{micros}) : Value(Instant{micros});
    }
    case arrow::Type::LIST:
      return ItemsAt(static_cast<const arrow::ListArray&>(array), index);
    case arrow::Type::MAP:
      return EntriesAt(static_cast<const arrow::MapArray&>(array), index);
    case arrow::Type::STRUCT:
      return FieldsAt(static_cast<const arrow::StructArray&>(array), index);
    default:
      Fail(ErrorKind::kUnsupported, "Values of type {} can be read only through Arrow.",
           array.type()->ToString());
  }
}

}  // namespace tailrace
