#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/arrays.h"
#include "operator/pairs.h"

namespace tailrace {

/// Finds rows by their key. Since they never change, they stay in their columns, and indexing
/// them costs a fraction of what keyed state would.
class RowIndex {
 public:
  /// What it takes besides the rows and a copy of their keys.
  static constexpr int64_t kBytesPerRow = 32;

  /// Gets the pairs of the probes from `first` to `end`, which are counted from `first`.
  using Consumer = absl::FunctionRef<void(int32_t first, int32_t end, Pairs pairs)>;

  /// There must be a row.
  RowIndex(RecordBatchPtr rows, const arrow::ArrayVector& keys);

  const RecordBatchPtr& rows() const { return rows_; }

  /// Pairs each probe with the rows of its key, in runs that end once they have `enough_pairs`. A
  /// key with a NULL has none.
  void Probe(const arrow::ArrayVector& keys, int64_t probes, int64_t enough_pairs,
             Consumer consume) const;

 private:
  struct Entry {
    int32_t row;
    uint32_t hash;
  };

  /// Each row's key as bytes.
  struct Keys {
    Keys(const arrow::ArrayVector& columns, int64_t rows);

    std::string_view operator[](int32_t row) const {
      return {bytes.data() + offsets[row], offsets[row + 1] - offsets[row]};
    }
    std::vector<uint32_t> Hashes() const;

    std::string bytes;
    std::vector<size_t> offsets;
  };

  size_t BucketOf(uint32_t hash) const { return hash & (starts_.size() - 2); }
  /// Those of the pairs whose keys are equal.
  Pairs Confirm(const Keys& wanted, int32_t first, const Pairs& alike) const;

  RecordBatchPtr rows_;
  Keys keys_;
  /// Where each bucket starts in `entries_`, and where the last ends.
  std::vector<int32_t> starts_;
  std::vector<Entry> entries_;
};

}  // namespace tailrace
