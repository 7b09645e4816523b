#include "maxcompute/write/fitter.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "maxcompute/codec/convert.h"

namespace tailrace::maxcompute {
namespace {

using Kind = StoredType::Kind;

/// The type that holds just those values of type `given` that the column can store.
DataType SentType(const Column& column, const DataType& given) {
  const StoredType& stored = column.type;
  const auto child = [&](size_t index) {
    const int source = stored.kind == Kind::kStruct
                           ? FindNamed(given.children(), stored.children[index].name)
                           : static_cast<int>(index);
    const bool is_given = source >= 0 && source < std::ssize(given.children());
    return SentType(stored.children[index], is_given ? given.children()[source].type : given);
  };
  // Nanoseconds would not reach the years that the service has.
  const int digits = FamilyOf(given) == TypeFamily::kTimestamp ? given.precision() : 0;
  switch (stored.kind) {
    case Kind::kString:
      return FamilyOf(given) == TypeFamily::kBinary ? DataType::Binary() : DataType::String();
    case Kind::kChar:
    case Kind::kVarchar:
      return DataType::FixedSizeString(stored.size);
    case Kind::kTimestamp:
      return DataType::TimestampLtz(digits);
    case Kind::kTimestampNtz:
      return DataType::Timestamp(digits);
    case Kind::kArray:
      return DataType::List(child(0));
    case Kind::kVector:
      return DataType::List(child(0).NotNull());
    case Kind::kMap:
      return DataType::Map(child(0), child(1));
    case Kind::kStruct: {
      Schema fields;
      for (const Column& field : stored.children)
        fields.push_back({field.name, child(fields.size())});
      return DataType::Struct(std::move(fields));
    }
    default:
      return InferType(column);
  }
}

}  // namespace

Fitter::Fitter(const Table& table, const PartitionSpec& spec, Schema frame, const TimeZone& zone)
    : label_(table.label), frame_(std::move(frame)), zone_(zone), columns_(AllColumns(table)) {
  for (const Column& column : columns_) Match(column);
  for (int i = 0; i < std::ssize(frame_); ++i) {
    if (Contains(sources_, i)) continue;
    Fail(ErrorKind::kSchema, "{} has no column for '{}'. Drop or rename it.{}", label_,
         frame_[i].name, SuggestNearest(frame_[i].name, NamesOf(columns_)));
  }
  const PartitionSpec bound = spec.Bind(table);
  for (const Column& level : table.partition_columns) {
    const size_t index = fixed_values_.size();
    std::string value = index < bound.levels.size() ? bound.levels[index].value.value_or("") : "";
    if (value == "*") value.clear();
    const bool is_in_frame = sources_[table.columns.size() + index] >= 0;
    if (is_in_frame && !value.empty()) {
      Fail(ErrorKind::kSchema,
           "Both partition and the frame give '{}' a value. Drop the column, or name it in "
           "partition with no value.",
           level.name);
    }
    if (!is_in_frame && value.empty()) {
      Fail(ErrorKind::kSchema,
           "{0} is partitioned by '{1}', which the frame lacks. Add that column, or pass "
           "partition='{1}=VALUE'.",
           label_, level.name);
    }
    fixed_values_.push_back(std::move(value));
  }
}

void Fitter::Match(const Column& column) {
  const int source = sources_.emplace_back(FindNamed(frame_, column.name));
  if (source < 0) {
    types_.push_back(column.type.kind == Kind::kUnknown ? DataType::Int64() : InferType(column));
    return;
  }
  const DataType& given = frame_[source].type;
  if (!CanConvert(given, types_.emplace_back(SentType(column, given)))) {
    Fail(ErrorKind::kSchema, "The column '{}' of {} is {}, which cannot take {}. Cast it to {}.",
         column.name, label_, column.type.text, given.ToString(), InferType(column).ToString());
  }
}

ArrayPtr Fitter::ConvertTo(const DataType& type, size_t index,
                           const arrow::RecordBatch& rows) const {
  const int source = sources_[index];
  try {
    if (source >= 0) return Convert(rows.column(source), frame_[source].type, type, zone_);
    return Convert(Unwrap(arrow::MakeArrayOfNull(arrow::null(), rows.num_rows())), DataType::Null(),
                   type, zone_);
  } catch (const Misfit& misfit) {
    Fail(ErrorKind::kData, "The column '{}' of {} is {}{}, which cannot hold {}.{}",
         columns_[index].name, label_, columns_[index].type.text,
         type.nullable() ? "" : " not null", misfit.what(),
         source < 0 ? " Add it to the frame." : "");
  }
}

arrow::ArrayVector Fitter::Fit(const arrow::RecordBatch& rows,
                               const std::vector<bool>& required) const {
  arrow::ArrayVector arrays;
  for (size_t i = 0; i < required.size(); ++i) {
    arrays.push_back(ConvertTo(required[i] ? types_[i].NotNull() : types_[i], i, rows));
  }
  return arrays;
}

std::optional<std::string> Fitter::SourceOf(int column) const {
  if (sources_.at(column) < 0) return std::nullopt;
  return frame_[sources_[column]].name;
}

Names Fitter::DynamicColumns() const {
  Names names;
  for (size_t i = columns_.size() - fixed_values_.size(); i < columns_.size(); ++i) {
    if (sources_[i] >= 0) names.push_back(frame_[sources_[i]].name);
  }
  return names;
}

arrow::ArrayVector Fitter::LevelsOf(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector levels;
  for (size_t i = columns_.size() - fixed_values_.size(); i < columns_.size(); ++i) {
    levels.push_back(sources_[i] < 0 ? nullptr
                                     : Convert(ConvertTo(types_[i].NotNull(), i, rows), types_[i],
                                               DataType::String(), zone_));
  }
  return levels;
}

}  // namespace tailrace::maxcompute
