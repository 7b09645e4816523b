#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/arrays.h"

namespace arrow::compute {
class Grouper;
}

namespace tailrace {

/// Numbers the distinct keys of a batch from zero, in the order in which they first come. A key
/// that holds a NULL gets `kNoRow`.
class KeySet {
 public:
  explicit KeySet(const arrow::ArrayVector& keys);
  KeySet(const KeySet&) = delete;
  KeySet& operator=(const KeySet&) = delete;
  ~KeySet();

  int32_t size() const { return static_cast<int32_t>(first_rows_.size()); }
  /// For each row, its key's number.
  const std::vector<int32_t>& numbers() const { return numbers_; }
  /// For each number, the first row that has it.
  const std::vector<int32_t>& first_rows() const { return first_rows_; }

  /// The numbers of other keys of the same types; `kNoRow` for one that is not here.
  std::vector<int32_t> Find(const arrow::ArrayVector& keys) const;

 private:
  std::unique_ptr<arrow::compute::Grouper> grouper_;
  std::vector<int32_t> number_of_group_;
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

  /// The keys of each part, one part after another.
  static Matches Concatenate(const std::shared_ptr<arrow::Schema>& schema,
                             std::span<const Matches> parts);

  /// The matches of the keys with these numbers.
  Matches Select(std::span<const int32_t> numbers) const;

  RecordBatchPtr rows;
  std::vector<RowRange> ranges;
};

}  // namespace tailrace
