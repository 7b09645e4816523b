#pragma once

#include <memory>
#include <span>
#include <vector>

#include "connector/key_set.h"

namespace tailrace {

/// Rows in columns, which only grow. They lie in few batches however they came.
class RowStore {
 public:
  explicit RowStore(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {}

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  int32_t size() const { return size_; }

  /// Gives the ranges as they lie here.
  std::vector<RowRange> Append(Matches matches);
  /// Copies the ranges' rows into one batch.
  Matches Gather(std::span<const RowRange> ranges) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<RecordBatchPtr> batches_;
  /// The position of each one's first row.
  std::vector<int32_t> starts_;
  int32_t size_ = 0;
};

}  // namespace tailrace
