#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "connector/bad_rows.h"
#include "core/change_batch.h"
#include "core/row_bytes.h"
#include "expression/evaluator.h"
#include "plan/plan.h"

// What several operators do with changes.
namespace tailrace {

/// Builds a batch from encoded rows. Each has an origin: the row of input that it answers.
class ChangeWriter {
 public:
  explicit ChangeWriter(const std::shared_ptr<arrow::Schema>& schema)
      : rows_(std::make_unique<RowBuilder>(schema)) {}

  void Add(RowKind kind, std::string_view row, int32_t origin = 0) {
    rows_->Append(row);
    kinds_.push_back(kind);
    origins_.push_back(origin);
  }

  int64_t size() const { return std::ssize(kinds_); }
  /// Leaves it empty.
  ChangeBatch Finish();

  /// All their rows, in the order of their origins.
  static ChangeBatch Interleave(std::span<ChangeWriter> writers);

 private:
  std::unique_ptr<RowBuilder> rows_;
  std::vector<RowKind> kinds_;
  std::vector<int32_t> origins_;
};

/// For each row: 1 if it adds, and -1 if it retracts.
std::vector<int8_t> SignsOf(const ChangeBatch& batch);

/// The kinds of these rows; none if all are inserts.
std::vector<RowKind> KindsAt(const ChangeBatch& batch, std::span<const int32_t> rows);

/// Cancels rows against their retractions. Of the rest, deletions come first and inserts last. A
/// retraction and an addition with the same `key`, if there is one, make an update.
ChangeBatch NetChanges(const ChangeBatch& changes, const Names& key);

/// The first place from `end` on where a batch can be cut without cutting an update.
int64_t EndOfUpdate(const ChangeBatch& batch, int64_t end);

/// For a step that takes this stream.
BadRows BadRowsOf(const StreamProperties& input, const JobContext& context);

/// Computes a column from changes. Where a retraction lacks what the formula reads, and so could
/// make it fail, that gets NULL.
using ChangeEvaluator = std::function<std::shared_ptr<arrow::Array>(const ChangeBatch&)>;
ChangeEvaluator ForChanges(Evaluator evaluate, const Expression& formula,
                           const StreamProperties& input);

}  // namespace tailrace
