#include "core/change_batch.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "core/arrays.h"
#include "core/arrow_bridge.h"

namespace tailrace {
namespace {

/// `counted` is the last block seen; buffers that are slices of one block follow each other.
int64_t RetainedBytes(const arrow::ArrayData& data, const arrow::Buffer*& counted) {
  // Roughly the objects that describe a column, which outweigh a few rows of it.
  constexpr int64_t kOverhead = 512;
  int64_t bytes = kOverhead;
  for (const auto& buffer : data.buffers) {
    if (!buffer) continue;
    const arrow::Buffer* const block = buffer->parent() ? buffer->parent().get() : buffer.get();
    if (std::exchange(counted, block) != block) bytes += block->capacity();
  }
  for (const auto& child : data.child_data) bytes += RetainedBytes(*child, counted);
  return bytes;
}

}  // namespace

ChangeBatch::ChangeBatch(std::shared_ptr<arrow::RecordBatch> rows, std::vector<RowKind> kinds)
    : rows_(std::move(rows)) {
  if (std::ranges::any_of(kinds, [](RowKind kind) { return kind != RowKind::kInsert; })) {
    kinds_ = std::move(kinds);
  }
}

ChangeBatch ChangeBatch::Concatenate(std::span<const ChangeBatch> batches) {
  if (batches.size() == 1) return batches.front();
  arrow::RecordBatchVector parts;
  std::vector<RowKind> kinds;
  for (const ChangeBatch& batch : batches) {
    parts.push_back(batch.rows_);
    for (int64_t row = 0, end = batch.num_rows(); row < end; ++row)
      kinds.push_back(batch.kind(row));
  }
  return ChangeBatch(Unwrap(arrow::ConcatenateRecordBatches(parts, Pool())), std::move(kinds));
}

int64_t ChangeBatch::num_rows() const { return rows_->num_rows(); }

int64_t ChangeBatch::ByteSize() const {
  auto bytes = static_cast<int64_t>(sizeof(*this) + kinds_.capacity());
  const arrow::Buffer* counted = nullptr;
  for (const auto& column : rows_->column_data()) bytes += RetainedBytes(*column, counted);
  return bytes;
}

ChangeBatch ChangeBatch::Slice(int64_t offset, int64_t length) const {
  length = std::min(length, num_rows() - offset);
  if (inserts_only()) return ChangeBatch(rows_->Slice(offset, length));
  const auto first = kinds_.begin() + offset;
  return ChangeBatch(rows_->Slice(offset, length), {first, first + length});
}

std::vector<ChangeBatch> ChangeBatch::Chop(int64_t max_rows) const {
  if (num_rows() <= max_rows) return {*this};
  std::vector<ChangeBatch> slices;
  for (int64_t first = 0; first < num_rows(); first += max_rows)
    slices.push_back(Slice(first, max_rows));
  return slices;
}

ChangeBatch ChangeBatch::Take(std::span<const int32_t> positions) const {
  std::vector<RowKind> kinds;
  for (size_t i = 0; i < positions.size() && !inserts_only(); ++i)
    kinds.push_back(kinds_[positions[i]]);
  return ChangeBatch(TakeRows(rows_, positions), std::move(kinds));
}

ChangeBatch ChangeBatch::Filter(const std::shared_ptr<arrow::Array>& mask) const {
  const auto& keep = static_cast<const arrow::BooleanArray&>(*mask);
  const int64_t kept = keep.true_count();
  if (kept == num_rows()) return *this;
  if (rows_->num_columns() == 0 && inserts_only()) return Slice(0, kept);
  std::vector<RowKind> kinds;
  for (int64_t row = 0; row < std::ssize(kinds_); ++row) {
    if (keep.IsValid(row) && keep.Value(row)) kinds.push_back(kinds_[row]);
  }
  return ChangeBatch(CallKernel("filter", {rows_, mask}).record_batch(), std::move(kinds));
}

}  // namespace tailrace
