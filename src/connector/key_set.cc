#include "connector/key_set.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/row/grouper.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/row_bytes.h"

namespace tailrace {
namespace {

ArrayPtr AsBytes(const ArrayPtr& values) {
  RowEncoder encode({values});
  arrow::BinaryBuilder bytes;
  for (int64_t row = 0; row < values->length(); ++row) Check(bytes.Append(encode(row)));
  return Unwrap(bytes.Finish());
}

/// Makes equal values the same, as 0.0 and -0.0 are not, and nested ones flat.
arrow::compute::ExecBatch Groupable(const arrow::ArrayVector& keys) {
  std::vector<arrow::Datum> columns;
  for (const ArrayPtr& key : keys) {
    if (arrow::is_floating(key->type_id())) {
      columns.push_back(CallKernel("add", {key, arrow::Datum(0.0F)}));
    } else {
      columns.emplace_back(arrow::is_nested(key->type_id()) ? AsBytes(key) : key);
    }
  }
  return {std::move(columns), keys.front()->length()};
}

}  // namespace

KeySet::KeySet(const arrow::ArrayVector& keys) : numbers_(keys.front()->length(), kNoRow) {
  const arrow::compute::ExecBatch batch = Groupable(keys);
  static auto* const context = new arrow::compute::ExecContext(Pool());  // Jobs may outlive `main`.
  grouper_ = Unwrap(arrow::compute::Grouper::Make(batch.GetTypes(), context));
  const arrow::Datum groups = Unwrap(grouper_->Consume(arrow::compute::ExecSpan(batch)));
  const auto* const group_of = groups.array()->GetValues<uint32_t>(1);
  number_of_group_.assign(grouper_->num_groups(), kNoRow);
  const bool has_nulls = std::ranges::any_of(keys, &arrow::Array::null_count);
  for (int32_t row = 0; row < std::ssize(numbers_); ++row) {
    if (has_nulls &&
        std::ranges::any_of(keys, [&](const ArrayPtr& key) { return key->IsNull(row); }))
      continue;
    int32_t& number = number_of_group_[group_of[row]];
    if (number == kNoRow) {
      number = size();
      first_rows_.push_back(row);
    }
    numbers_[row] = number;
  }
}

KeySet::~KeySet() = default;

std::vector<int32_t> KeySet::Find(const arrow::ArrayVector& keys) const {
  std::vector<int32_t> numbers(keys.front()->length(), kNoRow);
  if (numbers.empty() || size() == 0) return numbers;
  const arrow::UInt32Array groups(
      Unwrap(grouper_->Lookup(arrow::compute::ExecSpan(Groupable(keys)))).array());
  for (int32_t row = 0; row < std::ssize(numbers); ++row) {
    if (groups.IsValid(row)) numbers[row] = number_of_group_[groups.Value(row)];
  }
  return numbers;
}

Matches Matches::Group(const RecordBatchPtr& rows, std::span<const int32_t> numbers, int32_t keys) {
  std::vector<RowRange> ranges(keys);
  bool is_grouped = true;
  for (int32_t row = 0; row < std::ssize(numbers); ++row) {
    if (numbers[row] == kNoRow) continue;
    RowRange& range = ranges[numbers[row]];
    if (range.count == 0) range.first = row;
    is_grouped &= range.first + range.count++ == row;
  }
  if (is_grouped) return {rows, std::move(ranges)};

  int32_t total = 0;
  for (RowRange& range : ranges) range = {std::exchange(total, total + range.count), 0};
  std::vector<int32_t> order(total);
  for (int32_t row = 0; row < std::ssize(numbers); ++row) {
    if (numbers[row] == kNoRow) continue;
    RowRange& range = ranges[numbers[row]];
    order[range.first + range.count++] = row;
  }
  return {TakeRows(rows, order), std::move(ranges)};
}

Matches Matches::Concatenate(const std::shared_ptr<arrow::Schema>& schema,
                             std::span<const Matches> parts) {
  if (parts.empty()) return {Unwrap(arrow::RecordBatch::MakeEmpty(schema)), {}};
  if (parts.size() == 1) return parts.front();
  arrow::RecordBatchVector batches;
  std::vector<RowRange> ranges;
  int32_t start = 0;
  for (const Matches& part : parts) {
    for (const auto [first, count] : part.ranges) ranges.push_back({start + first, count});
    start += static_cast<int32_t>(batches.emplace_back(part.rows)->num_rows());
  }
  return {Unwrap(arrow::ConcatenateRecordBatches(batches, Pool())), std::move(ranges)};
}

Matches Matches::Select(std::span<const int32_t> numbers) const {
  Matches selected{rows, std::vector<RowRange>(numbers.size())};
  std::ranges::transform(numbers, selected.ranges.begin(), [&](int32_t number) {
    return number == kNoRow ? RowRange() : ranges[number];
  });
  return selected;
}

}  // namespace tailrace
