#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tailrace/result_stream.h"

namespace arrow {
class Array;
class RecordBatch;
}  // namespace arrow

namespace tailrace {

inline bool IsRetraction(RowKind kind) {
  return kind == RowKind::kUpdateBefore || kind == RowKind::kDelete;
}

/// The only form in which rows move through the engine: Arrow columns, and each row's kind.
class ChangeBatch {
 public:
  /// With no kinds, every row is an insert.
  explicit ChangeBatch(std::shared_ptr<arrow::RecordBatch> rows, std::vector<RowKind> kinds = {});

  static ChangeBatch Concatenate(std::span<const ChangeBatch> batches);

  const std::shared_ptr<arrow::RecordBatch>& rows() const { return rows_; }
  int64_t num_rows() const;

  bool inserts_only() const { return kinds_.empty(); }
  /// Empty if every row is an insert.
  const std::vector<RowKind>& kinds() const { return kinds_; }
  RowKind kind(int64_t row) const { return inserts_only() ? RowKind::kInsert : kinds_[row]; }

  /// The memory that the batch keeps alive.
  int64_t ByteSize() const;

  ChangeBatch Slice(int64_t offset, int64_t length) const;
  /// In slices of at most `max_rows`.
  std::vector<ChangeBatch> Chop(int64_t max_rows) const;
  ChangeBatch Take(std::span<const int32_t> positions) const;
  /// The rows at which the Boolean array `mask` is true.
  ChangeBatch Filter(const std::shared_ptr<arrow::Array>& mask) const;

 private:
  std::shared_ptr<arrow::RecordBatch> rows_;
  std::vector<RowKind> kinds_;
};

}  // namespace tailrace
