#include "connector/key_set.h"

#include <arrow/array.h>

#include <algorithm>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/row_bytes.h"

namespace tailrace {
namespace {

/// Makes equal values the same, as 0.0 and -0.0 are not.
arrow::ArrayVector Canonical(arrow::ArrayVector keys) {
  for (ArrayPtr& key : keys) {
    if (arrow::is_floating(key->type_id())) {
      key = CallKernel("add", {key, arrow::Datum(0.0F)}).make_array();
    }
  }
  return keys;
}

}  // namespace

KeySet::KeySet(const arrow::ArrayVector& keys) : numbers_(keys.front()->length(), kNoRow) {
  const RowEncoder encoder(Canonical(keys));
  starts_.reserve(numbers_.size() + 1);
  starts_.push_back(0);
  for (int32_t row = 0; row < std::ssize(numbers_); ++row) {
    if (!encoder.HasNull(row)) encoder.Append(row, bytes_);
    starts_.push_back(bytes_.size());
  }
  number_by_key_.reserve(numbers_.size());
  for (int32_t row = 0; row < std::ssize(numbers_); ++row) {
    const std::string_view key = BytesOfRow(row);
    if (key.empty()) continue;
    const auto [entry, is_new] = number_by_key_.try_emplace(key, size());
    if (is_new) first_rows_.push_back(row);
    numbers_[row] = entry->second;
  }
}

std::vector<int32_t> KeySet::Find(const arrow::ArrayVector& keys) const {
  RowEncoder encode(Canonical(keys));
  std::vector<int32_t> numbers(keys.front()->length(), kNoRow);
  for (int32_t row = 0; row < std::ssize(numbers); ++row) {
    const auto found = number_by_key_.find(encode(row));
    if (found != number_by_key_.end()) numbers[row] = found->second;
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

Matches Matches::Select(std::span<const int32_t> numbers) const {
  Matches selected{rows, std::vector<RowRange>(numbers.size())};
  std::ranges::transform(numbers, selected.ranges.begin(), [&](int32_t number) {
    return number == kNoRow ? RowRange() : ranges[number];
  });
  return selected;
}

}  // namespace tailrace
