#include "memory/arrow_import.h"

#include <absl/strings/escaping.h>
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/buffer_builder.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"

namespace tailrace::memory {
namespace {

using arrow::Type;

template <typename T>
const T& As(const arrow::DataType& type) {
  return static_cast<const T&>(type);
}

bool IsExtension(const arrow::DataType& type, std::string_view name) {
  return type.id() == Type::EXTENSION && As<arrow::ExtensionType>(type).extension_name() == name;
}

[[noreturn]] void FailUnsupported(const arrow::DataType& type) {
  Fail(ErrorKind::kInvalidType, "tailrace has no type for Arrow's {}; cast it to a number or text",
       type.ToString());
}

DataType ImportType(const arrow::DataType& type);

DataType ImportDecimal(const arrow::DecimalType& type) {
  const int scale = std::max(type.scale(), 0);
  const int precision = std::max(type.precision() + (scale - type.scale()), scale);
  if (precision > DataType::kMaxDecimalPrecision) FailUnsupported(type);
  return DataType::Decimal(precision, scale);
}

/// These only say how the values of another type are stored.
DataType ImportWrapper(const arrow::DataType& type) {
  if (IsExtension(type, "arrow.uuid")) return DataType::String();
  if (IsExtension(type, "arrow.bool8")) return DataType::Bool();
  if (type.id() == Type::DICTIONARY)
    return ImportType(*As<arrow::DictionaryType>(type).value_type());
  if (type.id() == Type::EXTENSION)
    return ImportType(*As<arrow::ExtensionType>(type).storage_type());
  if (type.id() != Type::RUN_END_ENCODED) FailUnsupported(type);
  return ImportType(*As<arrow::RunEndEncodedType>(type).value_type());
}

DataType ImportType(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::NA:
      return DataType::Null();
    case Type::BOOL:
      return DataType::Bool();
    case Type::INT8:
      return DataType::Int8();
    case Type::INT16:
    case Type::UINT8:
      return DataType::Int16();
    case Type::INT32:
    case Type::UINT16:
      return DataType::Int32();
    case Type::INT64:
    case Type::UINT32:
      return DataType::Int64();
    case Type::UINT64:
      return DataType::Decimal(20, 0);
    case Type::HALF_FLOAT:
    case Type::FLOAT:
      return DataType::Float32();
    case Type::DOUBLE:
      return DataType::Float64();
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL128:
    case Type::DECIMAL256:
      return ImportDecimal(As<arrow::DecimalType>(type));
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return DataType::String();
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
      return DataType::Binary();
    case Type::FIXED_SIZE_BINARY:
      return DataType::FixedSizeBinary(type.byte_width());
    case Type::DATE32:
    case Type::DATE64:
      return DataType::Date();
    case Type::TIME32:
    case Type::TIME64:
      return DataType::Time(3 * As<arrow::TimeType>(type).unit());
    case Type::TIMESTAMP: {
      const auto& timestamp = As<arrow::TimestampType>(type);
      const int digits = 3 * timestamp.unit();
      return timestamp.timezone().empty() ? DataType::Timestamp(digits)
                                          : DataType::TimestampLtz(digits);
    }
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW:
    case Type::FIXED_SIZE_LIST:
      return DataType::List(ImportType(*type.field(0)->type()));
    case Type::MAP: {
      const auto& map = As<arrow::MapType>(type);
      return DataType::Map(ImportType(*map.key_type()), ImportType(*map.item_type()));
    }
    case Type::STRUCT: {
      Schema fields;
      for (const auto& field : type.fields())
        fields.push_back({field->name(), ImportType(*field->type())});
      return DataType::Struct(std::move(fields));
    }
    default:
      return ImportWrapper(type);
  }
}

using ArrowType = std::shared_ptr<arrow::DataType>;

ArrayPtr Import(const ArrayPtr& values, const ArrowType& type);

ArrayPtr SpellUuids(const arrow::FixedSizeBinaryArray& uuids) {
  arrow::StringBuilder texts;
  for (const auto bytes : uuids) {
    if (!bytes) {
      Check(texts.AppendNull());
      continue;
    }
    std::string text = absl::BytesToHexString({bytes->data(), bytes->size()});
    for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
    Check(texts.Append(text));
  }
  return Unwrap(texts.Finish());
}

/// An array that is NULL where `values` is.
std::shared_ptr<arrow::ArrayData> ShellOf(const arrow::Array& values, const ArrowType& type) {
  auto shell = arrow::ArrayData::Make(type, values.length(), {nullptr}, values.null_count());
  if (shell->null_count > 0) {
    shell->buffers[0] = Unwrap(arrow::internal::CopyBitmap(
        arrow::default_memory_pool(), values.null_bitmap_data(), values.offset(), values.length()));
  }
  return shell;
}

ArrayPtr ImportLists(ArrayPtr lists, const ArrowType& type) {
  if (lists->type_id() == Type::MAP)
    lists = Unwrap(lists->View(arrow::list(lists->type()->field(0))));
  const ArrayPtr lengths =
      CastExactly(CallKernel("list_value_length", {lists}).make_array(), DataType::Int32());
  const ArrayPtr items = CallKernel("list_flatten", {lists}).make_array();
  if (!std::in_range<int32_t>(items->length())) Fail(ErrorKind::kData, "its lists are too long");
  arrow::TypedBufferBuilder<int32_t> offsets;
  int32_t end = 0;
  Check(offsets.Append(end));
  for (const auto length : static_cast<const arrow::Int32Array&>(*lengths)) {
    Check(offsets.Append(end += length.value_or(0)));
  }
  auto imported = ShellOf(*lists, type);
  imported->buffers.push_back(Unwrap(offsets.Finish()));
  imported->child_data = {Import(items, type->field(0)->type())->data()};
  return arrow::MakeArray(imported);
}

ArrayPtr Import(const ArrayPtr& values, const ArrowType& type) {
  if (values->type()->Equals(type)) return values;
  const auto take = [&](const ArrayPtr& distinct, const ArrayPtr& positions) {
    return Import(CallKernel("array_take", {distinct, positions}).make_array(), type);
  };
  if (values->type_id() == Type::EXTENSION) {
    const ArrayPtr& storage = static_cast<const arrow::ExtensionArray&>(*values).storage();
    if (!IsExtension(*values->type(), "arrow.uuid")) return Import(storage, type);
    return SpellUuids(static_cast<const arrow::FixedSizeBinaryArray&>(*storage));
  }
  if (values->type_id() == Type::DICTIONARY) {
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*values);
    // Arrow cannot take from views.
    const bool is_view = arrow::is_binary_view_like(encoded.dictionary()->type_id());
    return take(is_view ? Import(encoded.dictionary(), type) : encoded.dictionary(),
                encoded.indices());
  }
  if (values->type_id() == Type::RUN_END_ENCODED) {
    return Import(CallKernel("run_end_decode", {values}).make_array(), type);
  }
  if (type->id() == Type::LIST || type->id() == Type::MAP) return ImportLists(values, type);
  if (type->id() != Type::STRUCT) return Unwrap(arrow::compute::Cast(*values, type));
  auto imported = ShellOf(*values, type);
  for (const ArrayPtr& field : static_cast<const arrow::StructArray&>(*values).fields()) {
    const auto position = static_cast<int>(imported->child_data.size());
    imported->child_data.push_back(Import(field, type->field(position)->type())->data());
  }
  return arrow::MakeArray(imported);
}

template <typename Work>
auto ForColumn(const std::string& name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    Fail(error.kind(), "The column '{}' cannot be read: {}.", name, error.what());
  }
}

}  // namespace

Schema ImportSchema(const arrow::Schema& schema, const Names& names) {
  if (schema.num_fields() == 0) Fail(ErrorKind::kInvalidArgument, "The data has no columns.");
  if (!names.empty() && std::ssize(names) != schema.num_fields()) {
    Fail(ErrorKind::kInvalidArgument, "schema has {} names, and the data has {} columns.",
         names.size(), schema.num_fields());
  }
  Schema imported;
  for (const auto& field : schema.fields()) {
    const std::string& name = names.empty() ? field->name() : names[imported.size()];
    imported.push_back({name, ForColumn(name, [&] { return ImportType(*field->type()); })});
  }
  CheckNames(imported);
  return imported;
}

std::vector<ChangeBatch> ImportRows(const RecordBatchPtr& rows, const Schema& schema) {
  constexpr int64_t kBytesPerBatch = 4 << 20;
  constexpr int64_t kMostRows = 1 << 18;
  constexpr int64_t kFirstTry = 256;
  if (rows->num_rows() == 0) return {};
  for (int i = 0; i < rows->num_columns(); ++i) {
    ForColumn(schema[i].name, [&] { Check(rows->column(i)->ValidateFull()); });
  }
  // A dictionary or a view may stand for far more than its own bytes, which only trying can tell.
  const auto target = ToArrow(schema);
  const bool is_plain = std::ranges::equal(
      rows->schema()->fields(), target->fields(),
      [](const auto& one, const auto& other) { return one->type()->Equals(other->type()); });
  const auto rows_that_fit = [&](const arrow::RecordBatch& sample) {
    return std::clamp<int64_t>(kBytesPerBatch * sample.num_rows() / (ReferencedBytes(sample) + 1),
                               1, kMostRows);
  };
  std::vector<ChangeBatch> batches;
  int64_t batch_rows = is_plain ? rows_that_fit(*rows) : kFirstTry;
  for (int64_t first = 0; first < rows->num_rows(); first += batches.back().num_rows()) {
    arrow::ArrayVector columns = rows->Slice(first, batch_rows)->columns();
    for (int i = 0; i < std::ssize(columns); ++i) {
      columns[i] =
          ForColumn(schema[i].name, [&] { return Import(columns[i], target->field(i)->type()); });
    }
    const ChangeBatch& batch =
        batches.emplace_back(arrow::RecordBatch::Make(target, columns.front()->length(), columns));
    if (!is_plain) batch_rows = std::min(16 * batch_rows, rows_that_fit(*batch.rows()));
  }
  return batches;
}

}  // namespace tailrace::memory
