#include "postgres/codec/row_decoder.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/one_block.h"
#include "postgres/codec/column_decoder.h"

namespace tailrace::postgres {
namespace {

/// Also bounds a batch whose columns are much wider in Arrow than on the wire, as NULLs are.
int64_t DefaultBatchRows(size_t columns) {
  constexpr size_t kCellsPerBatch = size_t{1} << 19;
  return static_cast<int64_t>(kCellsPerBatch / std::max<size_t>(columns, 4));
}

}  // namespace

RowDecoder::RowDecoder(std::string table, std::vector<WireColumn> columns, const TimeZone& zone,
                       std::optional<int64_t> batch_rows, DecoderFactory factory)
    : table_(std::move(table)),
      columns_(std::move(columns)),
      width_(columns_.size()),
      max_rows_(std::min(DefaultBatchRows(width_), batch_rows.value_or(ResultStream::kAnySize))) {
  if (factory == nullptr) factory = MakeColumnDecoder;
  Schema schema;
  for (const WireColumn& column : columns_) {
    schema.push_back(column.declared);
    decoders_.push_back(factory({column.source, column.format, column.declared.type, zone}));
  }
  schema_ = ToArrow(schema);
}

RowDecoder::~RowDecoder() = default;

void RowDecoder::DropStagedRow(int64_t index) {
  const auto staged = std::span(cells_).first(staged_cells_).subspan(index * width_);
  std::ranges::copy(staged.subspan(width_), staged.begin());
  staged_cells_ -= width_;
  --num_rows_;
}

void RowDecoder::Flush() {
  if (num_staged() == 0) return;
  for (size_t column = 0; column < width_; ++column) {
    try {
      decoders_[column]->Append({&cells_[column], width_, num_staged()});
    } catch (const BadValue& value) {
      FailMisfit(columns_[column], value.misfit);
    }
  }
  staged_cells_ = 0;
  num_flushed_ = num_rows_;
}

std::vector<ChangeBatch> RowDecoder::Finish(std::vector<RowKind> kinds) {
  Flush();
  const int64_t rows = std::exchange(num_rows_, 0);
  num_flushed_ = 0;
  bytes_ = 0;
  if (rows == 0) return {};

  arrow::ArrayDataVector arrays;
  for (const auto& decoder : decoders_) arrays.push_back(decoder->Finish());
  MoveToOneBlock(arrays);
  // One message can take a batch past the cap.
  return ChangeBatch(arrow::RecordBatch::Make(schema_, rows, std::move(arrays)), std::move(kinds))
      .Chop(max_rows_);
}

void RowDecoder::FailMisfit(const WireColumn& column, const Misfit& value) const {
  const DataType own_type = InferType(column.source);
  // No decimal holds every bare numeric.
  const bool own_type_works =
      value.declared_too_narrow && own_type != column.declared.type &&
      (column.source.scalar != Scalar::kNumeric || column.source.modifier >= 0);
  Fail(
      ErrorKind::kData,
      "The column '{}' ({}) of {} holds {}, which {} cannot represent. Declare it as {} in schema.",
      column.declared.name, column.source.name, table_, value.what, column.declared.type.ToString(),
      (own_type_works ? own_type : DataType::String()).ToString());
}

}  // namespace tailrace::postgres
