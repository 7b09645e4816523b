#include <arrow/array.h>

#include "core/arrays.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// Judges each row alone, which is right when a retraction repeats all that the predicate reads.
class Filter final : public Operator {
 public:
  explicit Filter(Evaluator predicate) : predicate_(std::move(predicate)) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    emit(batch.Filter(predicate_(*batch.rows())));
  }

 private:
  Evaluator predicate_;
};

/// For retractions that do not say whether their row had passed, and upserts, which do not say it
/// of the row that they replace. Deleting the key is right either way, and needs no state.
class KeyedFilter final : public Operator {
 public:
  KeyedFilter(Evaluator predicate, bool upserts)
      : predicate_(std::move(predicate)), upserts_(upserts) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    const auto verdicts = predicate_(*batch.rows());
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
  Evaluator predicate_;
  bool upserts_;
};

}  // namespace

OperatorPtr MakeOperator(const FilterStep& step, const PlanNode& node,
                         const JobContext& /*context*/) {
  const StreamProperties& stream = node.input->output;
  Evaluator predicate = CompileCondition(step.predicate, stream.schema);
  const bool upserts = stream.change_mode == ChangeMode::kUpsert;
  if (upserts ? !ContainsAll(stream.key, ColumnsOf(step.predicate))
              : ReadsAny(step.predicate, stream.blank_columns)) {
    return std::make_unique<KeyedFilter>(std::move(predicate), upserts);
  }
  return std::make_unique<Filter>(std::move(predicate));
}

}  // namespace tailrace
