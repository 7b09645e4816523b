#include "postgres/codec/row_decoder.h"

#include <arrow/array.h>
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
      max_rows_(std::min(DefaultBatchRows(width_), batch_rows.value_or(ResultStream::kAnySize))),
      zone_(zone),
      factory_(factory != nullptr ? factory : MakeColumnDecoder),
      tasters_(width_) {
  Schema schema;
  for (const WireColumn& column : columns_) {
    schema.push_back(column.declared);
    decoders_.push_back(MakeDecoder(column, column.declared.type));
  }
  schema_ = ToArrow(schema);
}

RowDecoder::~RowDecoder() = default;

std::unique_ptr<ColumnDecoder> RowDecoder::MakeDecoder(const WireColumn& column,
                                                       const DataType& type) const {
  return factory_({column.source, column.format, type, zone_});
}

void RowDecoder::DropStagedRow(int64_t index) {
  const auto staged = std::span(cells_).first(staged_cells_).subspan(index * width_);
  std::ranges::copy(staged.subspan(width_), staged.begin());
  staged_cells_ -= width_;
  --num_rows_;
}

void RowDecoder::Flush() {
  if (num_staged() == 0) return;
  for (size_t column = 0; column < width_; ++column) {
    if (bad_rows_.are_passed_over()) BlankMisfits(column);
    try {
      decoders_[column]->Append({&cells_[column], width_, num_staged()});
    } catch (const BadValue& value) {
      bad_rows_.Reject(Explain(columns_[column], value.misfit));
    }
  }
  staged_cells_ = 0;
  num_flushed_ = num_rows_;
}

std::optional<Misfit> RowDecoder::Try(size_t column, CellColumn cells) {
  std::unique_ptr<ColumnDecoder>& taster = tasters_[column];
  if (!taster) taster = MakeDecoder(columns_[column], columns_[column].declared.type);
  try {
    taster->Append(cells);
    taster->Finish();
    return std::nullopt;
  } catch (const BadValue& value) {
    taster.reset();
    return value.misfit;
  }
}

void RowDecoder::BlankMisfits(size_t column) {
  if (!Try(column, {&cells_[column], width_, num_staged()})) return;
  for (int64_t row = 0; row < num_staged(); ++row) {
    Cell& cell = staged_row(row)[column];
    const auto misfit = Try(column, {&cell, 1, 1});
    if (!misfit) continue;
    bad_cells_.push_back({num_flushed_ + row, column, AsSent(columns_[column], cell),
                          Explain(columns_[column], *misfit).what()});
    cell = {nullptr, Cell::kAbsent};
  }
}

Value RowDecoder::AsSent(const WireColumn& column, const Cell& cell) const {
  if (!cell.has_value()) return {};
  if (column.format == Format::kText) return std::string(cell.bytes());
  try {
    const auto decoder = MakeDecoder(column, InferType(column.source));
    decoder->Append({&cell, 1, 1});
    return ValueAt(*arrow::MakeArray(decoder->Finish()), 0);
  } catch (const BadValue&) {
    return Bytes{std::string(cell.bytes())};
  }
}

ChangeBatch RowDecoder::WithoutBadRows(const ChangeBatch& changes) {
  if (bad_cells_.empty()) return changes;
  std::ranges::stable_sort(bad_cells_, {}, &BadCell::row);
  std::vector<DeadLetter> letters;
  std::vector<int32_t> kept;
  std::vector<RowKind> kinds;
  auto cell = bad_cells_.begin();
  const auto is_in = [&](int32_t row) { return cell != bad_cells_.end() && cell->row == row; };
  for (int32_t row = 0; row < changes.num_rows(); ++row) {
    RowKind kind = changes.kind(row);
    if (is_in(row)) {
      Struct& values = letters.emplace_back(DeadLetter::Of(changes, row, cell->error)).row;
      bool deletes_key = !bad_rows_.key().empty() && kind != RowKind::kInsert;
      for (; is_in(row); ++cell) {
        auto& [name, value] = values.fields[cell->column];
        value = std::move(cell->value);
        deletes_key &= !Contains(bad_rows_.key(), name);
      }
      if (!deletes_key) continue;
      kind = RowKind::kDelete;
    }
    kept.push_back(row);
    kinds.push_back(kind);
  }
  bad_cells_.clear();
  bad_rows_.Record(letters);
  return ChangeBatch(TakeRows(changes.rows(), kept), std::move(kinds));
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
  const ChangeBatch all(arrow::RecordBatch::Make(schema_, rows, std::move(arrays)),
                        std::move(kinds));
  // One message can take a batch past the cap.
  return WithoutBadRows(all).Chop(max_rows_);
}

Error RowDecoder::Explain(const WireColumn& column, const Misfit& value) const {
  const DataType own_type = InferType(column.source);
  // No decimal holds every bare numeric.
  const bool own_type_works =
      value.declared_too_narrow && own_type != column.declared.type &&
      (column.source.scalar != Scalar::kNumeric || column.source.modifier >= 0);
  return {ErrorKind::kData,
          fmt::format("The column '{}' ({}) of {} holds {}, which {} cannot represent. Declare it "
                      "as {} in schema.",
                      column.declared.name, column.source.name, table_, value.what,
                      column.declared.type.ToString(),
                      (own_type_works ? own_type : DataType::String()).ToString())};
}

}  // namespace tailrace::postgres
