#include "core/arrays.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <ranges>

#include "core/arrow_bridge.h"
#include "core/fail.h"

namespace tailrace {
namespace {

ArrayPtr Cast(const ArrayPtr& values, const std::shared_ptr<arrow::DataType>& type) {
  const auto options = arrow::compute::CastOptions::Safe(type);
  return CallKernel("cast", {values}, &options).make_array();
}

void ConvertInParts(const ArrayPtr& values, const std::function<ArrayPtr(const ArrayPtr&)>& convert,
                    arrow::ArrayVector& parts) {
  try {
    parts.push_back(convert(values));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    if (const int64_t half = values->length() / 2; half > 0) {
      ConvertInParts(values->Slice(0, half), convert, parts);
      ConvertInParts(values->Slice(half), convert, parts);
    } else {
      parts.push_back(convert(Unwrap(arrow::MakeArrayOfNull(values->type(), values->length()))));
    }
  }
}

}  // namespace

RecordBatchPtr TakeRows(const RecordBatchPtr& rows, std::span<const int32_t> positions) {
  if (std::ranges::equal(positions, std::views::iota(int64_t{0}, rows->num_rows()))) return rows;
  arrow::Int32Builder builder(Pool());
  Check(builder.Reserve(std::ssize(positions)));
  for (const int32_t position : positions) {
    position == kNoRow ? builder.UnsafeAppendNull() : builder.UnsafeAppend(position);
  }
  const ArrayPtr indices = Unwrap(builder.Finish());
  arrow::ArrayVector columns;
  for (const ArrayPtr& column : rows->columns()) {
    columns.push_back(CallKernel("array_take", {column, indices}).make_array());
  }
  return arrow::RecordBatch::Make(rows->schema(), indices->length(), std::move(columns));
}

std::vector<int32_t> SortedPositions(const arrow::RecordBatch& rows, const Names& key) {
  arrow::compute::SortOptions options;
  for (const std::string& name : key) options.sort_keys.emplace_back(arrow::FieldRef(name));
  const arrow::Datum sorted = CallKernel("sort_indices", {rows.Slice(0)}, &options);
  const auto* const first = sorted.array()->GetValues<uint64_t>(1);
  return {first, first + rows.num_rows()};
}

arrow::ArrayVector ColumnsNamed(const arrow::RecordBatch& rows, const Names& names) {
  arrow::ArrayVector columns;
  for (const std::string& name : names) columns.push_back(rows.GetColumnByName(name));
  return columns;
}

int64_t ReferencedBytes(const arrow::RecordBatch& rows) {
  return Unwrap(arrow::util::ReferencedBufferSize(rows));
}

RowSizer::RowSizer(const arrow::RecordBatch& rows) {
  const auto average = [](const arrow::ArrayData& values) {
    return 1 + (arrow::util::TotalBufferSize(values) / std::max<int64_t>(values.length, 1));
  };
  for (const auto& column : rows.column_data()) {
    const arrow::Type::type type = column->type->id();
    fixed_bytes_ +=
        type == arrow::Type::STRUCT ? average(*column) : std::max(column->type->byte_width(), 4);
    if (arrow::is_binary_like(type)) varying_.push_back({column->GetValues<int32_t>(1), 1});
    if (type == arrow::Type::LIST || type == arrow::Type::MAP) {
      varying_.push_back({column->GetValues<int32_t>(1), average(*column->child_data[0])});
    }
  }
}

ArrayPtr CastExactly(const ArrayPtr& values, const DataType& type) {
  const auto target = ToArrow(type);
  if (values->type()->Equals(target)) return values;
  const arrow::Type::type from = values->type_id();
  const arrow::Type::type to = target->id();
  if (arrow::is_integer(from) && arrow::is_decimal(to)) {
    // Arrow judges this cast by the types, and one between decimals by the values.
    return Cast(Cast(values, arrow::decimal128(20, 0)), target);
  }
  if ((arrow::is_floating(from) && arrow::is_decimal(to)) ||
      (arrow::is_decimal(from) && arrow::is_floating(to))) {
    const ArrayPtr cast = Cast(Cast(values, arrow::utf8()), target);
    if (arrow::is_decimal(to)) return cast;
    if (Cast(Cast(cast, arrow::utf8()), values->type())->Equals(values)) return cast;
    Fail(ErrorKind::kData, "it has more digits than a float holds");
  }
  ArrayPtr cast = Cast(values, target);
  if (from == arrow::Type::DOUBLE && to == arrow::Type::FLOAT &&
      !Cast(cast, values->type())->Equals(values, arrow::EqualOptions().nans_equal(true))) {
    Fail(ErrorKind::kData, "it has more digits than a float holds");
  }
  return cast;
}

ArrayPtr ConvertOrNull(const ArrayPtr& values,
                       const std::function<ArrayPtr(const ArrayPtr&)>& convert) {
  arrow::ArrayVector parts;
  ConvertInParts(values, convert, parts);
  return parts.size() == 1 ? parts.front() : Unwrap(arrow::Concatenate(parts));
}

}  // namespace tailrace
