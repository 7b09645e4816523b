#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/arrays.h"
#include "expression/node.h"
#include "operator/changes.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

class Filter final : public Operator {
 public:
  Filter(const Expression& predicate, const OperatorContext& context)
      : predicate_(ForChanges(CompileCondition(predicate, context.input().schema), predicate,
                              context.input())),
        judges_retractions_(RetractionsHold(context.input(), ColumnsOf(predicate))),
        upserts_(context.input().change_mode == ChangeMode::kUpsert),
        bad_rows_(BadRowsOf(context.input(), context.job)) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    emit(bad_rows_.Map(batch, batch.rows()->schema(), [this](const ChangeBatch& run) {
      return judges_retractions_ ? run.Filter(predicate_(run)) : FilterByKey(run);
    }));
  }

 private:
  /// For retractions that do not say whether their row had passed, and upserts, which do not say it
  /// of the row that they replace. Deleting the key is right either way, and needs no state.
  ChangeBatch FilterByKey(const ChangeBatch& batch) const {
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
    return ChangeBatch(TakeRows(batch.rows(), kept), std::move(kinds));
  }

  ChangeEvaluator predicate_;
  /// True if a retraction repeats all that the predicate reads, so each row can be judged alone.
  bool judges_retractions_;
  bool upserts_;
  BadRows bad_rows_;
};

}  // namespace

OperatorPtr MakeOperator(const FilterStep& step, const OperatorContext& context) {
  return std::make_unique<Filter>(step.predicate, context);
}

}  // namespace tailrace
