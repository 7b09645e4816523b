#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/arrays.h"

namespace tailrace {

/// Numbers the distinct keys of a batch from zero. A key that holds a NULL gets `kNoRow`.
class KeySet {
 public:
  explicit KeySet(const arrow::ArrayVector& keys);
  KeySet(const KeySet&) = delete;
  KeySet& operator=(const KeySet&) = delete;

  int32_t size() const { return static_cast<int32_t>(first_rows_.size()); }
  /// For each row, its key's number.
  const std::vector<int32_t>& numbers() const { return numbers_; }
  /// For each number, the first row that has it.
  const std::vector<int32_t>& first_rows() const { return first_rows_; }
  std::string_view bytes(int32_t number) const { return BytesOfRow(first_rows_[number]); }

  /// The numbers of other keys of the same types; `kNoRow` for one that is not here.
  std::vector<int32_t> Find(const arrow::ArrayVector& keys) const;

 private:
  std::string_view BytesOfRow(size_t row) const {
    return {bytes_.data() + starts_[row], starts_[row + 1] - starts_[row]};
  }

  std::string bytes_;
  std::vector<size_t> starts_;
  absl::flat_hash_map<std::string_view, int32_t> number_by_key_;
  std::vector<int32_t> numbers_;
  std::vector<int32_t> first_rows_;
};

struct RowRange {
  int32_t first = 0;
  int32_t count = 0;
};

/// The rows that belong to each of some keys.
struct Matches {
  /// From each row's key number, which is below `keys` or else `kNoRow`.
  static Matches Group(const RecordBatchPtr& rows, std::span<const int32_t> numbers, int32_t keys);

  /// The matches of the keys with these numbers.
  Matches Select(std::span<const int32_t> numbers) const;

  RecordBatchPtr rows;
  std::vector<RowRange> ranges;
};

}  // namespace tailrace
