#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "core/text.h"
#include "tailrace/data_type.h"

// What several parts do with Arrow's arrays.
namespace tailrace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using RecordBatchPtr = std::shared_ptr<arrow::RecordBatch>;

/// A position that stands for a row of NULLs.
constexpr int32_t kNoRow = -1;

RecordBatchPtr TakeRows(const RecordBatchPtr& rows, std::span<const int32_t> positions);
/// The positions of the rows in ascending order of these columns, none of which is nested.
std::vector<int32_t> SortedPositions(const arrow::RecordBatch& rows, const Names& key);
arrow::ArrayVector ColumnsNamed(const arrow::RecordBatch& rows, const Names& names);

/// The bytes that the rows refer to, which for a slice is less than what it keeps alive.
int64_t ReferencedBytes(const arrow::RecordBatch& rows);

/// Says about how many bytes a copy of some rows takes. The rows must outlive it.
class RowSizer {
 public:
  explicit RowSizer(const arrow::RecordBatch& rows);

  int64_t operator()(int64_t first, int64_t count) const {
    int64_t bytes = count * fixed_bytes_;
    for (const auto& [offsets, unit] : varying_)
      bytes += (offsets[first + count] - offsets[first]) * unit;
    return bytes;
  }

 private:
  struct Varying {
    const int32_t* offsets;
    int64_t unit;
  };

  int64_t fixed_bytes_ = 0;
  std::vector<Varying> varying_;
};

/// Throws an error of kind kData if a value would change. A float means its shortest digits.
ArrayPtr CastExactly(const ArrayPtr& values, const DataType& type);

/// Gives NULL for each value on which `convert` throws an error of kind kData.
ArrayPtr ConvertOrNull(const ArrayPtr& values,
                       const std::function<ArrayPtr(const ArrayPtr&)>& convert);

}  // namespace tailrace
