#include <arrow/array.h>

#include "core/arrays.h"
#include "expression/node.h"
#include "operator/changes.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// Judges each row alone, which is right when a retraction repeats all that the predicate reads.
class Filter final : public Operator {
 public:
  explicit Filter(ChangeEvaluator predicate) : predicate_(std::move(predicate)) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    emit(batch.Filter(predicate_(batch)));
  }

 private:
  ChangeEvaluator predicate_;
};

/// For retractions that do not say whether their row had passed, and upserts, which do not say it
/// of the row that they replace. Deleting the key is right either way, and needs no state.
class KeyedFilter final : public Operator {
 public:
  KeyedFilter(ChangeEvaluator predicate, bool upserts)
      : predicate_(std::move(predicate)), upserts_(upserts) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    const auto verdicts = predicate_(batch);
    const auto& passes = static_cast<const arrow::BooleanArray&>(*verdicts);
    std::vector<int32_t> kept;
    std::vector<RowKind> kinds;
    for (int32_t row = 0; row < passes.length(); ++row) {
      RowKind kind = batch.kind(row);
      if (!IsRetraction(kind) && (passes.IsNull(row) || !passes.Value(row))) {
        if (!upserts_ || kind == RowKind::kInsert) continue;
        kind = RowKind::kDelete;
      }
      kept.push_back(row);
      kinds.push_back(kind);
    }
    emit(ChangeBatch(TakeRows(batch.rows(), kept), std::move(kinds)));
  }

 private:
  ChangeEvaluator predicate_;
  bool upserts_;
};

}  // namespace

OperatorPtr MakeOperator(const FilterStep& step, const OperatorContext& context) {
  const StreamProperties& stream = context.input();
  ChangeEvaluator predicate =
      ForChanges(CompileCondition(step.predicate, stream.schema), step.predicate, stream);
  if (!RetractionsHold(stream, ColumnsOf(step.predicate))) {
    return std::make_unique<KeyedFilter>(std::move(predicate),
                                         stream.change_mode == ChangeMode::kUpsert);
  }
  return std::make_unique<Filter>(std::move(predicate));
}

}  // namespace tailrace
