#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>

#include "core/arrow_bridge.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// Judges each row alone, which is right when a retraction repeats all that the predicate reads.
class Filter final : public Operator {
 public:
  explicit Filter(Evaluator predicate) : predicate_(std::move(predicate)) {}

  std::optional<ChangeBatch> Process(ChangeBatch batch) override {
    return batch.Filter(predicate_(*batch.rows()));
  }

 private:
  Evaluator predicate_;
};

/// An upsert does not say whether the row that it replaces had passed. Deleting its key is right
/// either way, and needs no state.
class UpsertFilter final : public Operator {
 public:
  explicit UpsertFilter(Evaluator predicate) : predicate_(std::move(predicate)) {}

  std::optional<ChangeBatch> Process(ChangeBatch batch) override {
    const auto verdicts = predicate_(*batch.rows());
    if (batch.inserts_only()) return batch.Filter(verdicts);

    const auto& passes = static_cast<const arrow::BooleanArray&>(*verdicts);
    std::vector<RowKind> kinds = batch.kinds();
    arrow::BooleanBuilder keep;
    Check(keep.Reserve(passes.length()));
    for (int64_t row = 0; row < passes.length(); ++row) {
      const bool passed = passes.IsValid(row) && passes.Value(row);
      keep.UnsafeAppend(passed || kinds[row] != RowKind::kInsert);
      if (!passed) kinds[row] = RowKind::kDelete;
    }
    return ChangeBatch(batch.rows(), std::move(kinds)).Filter(Unwrap(keep.Finish()));
  }

 private:
  Evaluator predicate_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const FilterStep& filter, const PlanNode& node) {
  const StreamProperties& stream = node.input->output;
  Evaluator predicate = CompileCondition(filter.predicate, stream.schema);
  Names read;
  CollectColumns(filter.predicate, read);
  if (stream.change_mode == ChangeMode::kUpsert && !ContainsAll(stream.key, read)) {
    return std::make_unique<UpsertFilter>(std::move(predicate));
  }
  return std::make_unique<Filter>(std::move(predicate));
}

}  // namespace tailrace
