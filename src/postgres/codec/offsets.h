#pragma once

#include <limits>

#include "postgres/codec/column_decoder.h"

namespace tailrace::postgres {

/// Where each value of a column of strings or lists begins and ends.
class Offsets {
 public:
  /// Adds `count` values, of the lengths that `length_of` gives. Returns the sum of those.
  template <typename LengthOf>
  int64_t Append(int64_t count, LengthOf length_of) {
    if (ends_.size() == 0) *ends_.Extend(1) = 0;
    int32_t* const out = ends_.Extend(count);
    const int64_t before = total_;
    int64_t total = before;
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<int32_t>(total += length_of(i));
    if (total > std::numeric_limits<int32_t>::max()) Refuse({"over 2 GB in a few rows"});
    total_ = total;
    return total - before;
  }

  int64_t size() const { return std::max<int64_t>(0, ends_.size() - 1); }

  std::shared_ptr<arrow::Buffer> Finish() {
    if (ends_.size() == 0) *ends_.Extend(1) = 0;
    total_ = 0;
    return ends_.Finish();
  }

 private:
  ColumnBuffer<int32_t> ends_;
  int64_t total_ = 0;
};

}  // namespace tailrace::postgres
