#pragma once

#include <exception>
#include <vector>

#include "core/arrays.h"
#include "core/change_batch.h"
#include "tailrace/row_data.h"

// Where change batches become what user code reads, and what it writes becomes change batches.
namespace tailrace::datastream {

/// `schema` describes the columns of `changes`.
RowBatch ViewOf(ChangeBatch changes, Schema schema);

/// Throws if a row that is added has a NULL in a column that `schema` declares NOT NULL.
void CheckNotNull(const ChangeBatch& changes, const Schema& schema);

class BatchCollector final : public Collector {
 public:
  explicit BatchCollector(Schema schema);
  BatchCollector(const BatchCollector&) = delete;
  BatchCollector& operator=(const BatchCollector&) = delete;
  ~BatchCollector() override;

  using Collector::Collect;
  void Collect(std::span<const Value> row, RowKind kind) override;
  void CollectArrow(ArrowArray* array, ArrowSchema* schema) override;

  /// The rows since the last call, in batches that are not empty. Throws if any row was refused,
  /// even if the user caught that.
  std::vector<ChangeBatch> Finish();

 private:
  void Append(std::span<const Value> row, RowKind kind);
  void AppendArrow(ArrowArray* array, ArrowSchema* schema);
  void CloseBatch();

  Schema schema_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::vector<RowKind> kinds_;
  std::vector<ChangeBatch> batches_;
  std::exception_ptr refusal_;
};

}  // namespace tailrace::datastream
