#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "operator/changes.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

class Project final : public Operator {
 public:
  Project(const ProjectStep& step, const OperatorContext& context)
      : schema_(ToArrow(context.node.output.schema)),
        bad_rows_(BadRowsOf(context.input(), context.job)) {
    for (const Expression& column : step.columns) {
      const StreamProperties& input = context.input();
      evaluators_.push_back(ForChanges(Compile(column, input.schema), column, input));
    }
  }

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    emit(bad_rows_.Map(batch, schema_, [this](const ChangeBatch& run) { return Compute(run); }));
  }

 private:
  ChangeBatch Compute(const ChangeBatch& batch) const {
    arrow::ArrayVector columns;
    for (const ChangeEvaluator& evaluate : evaluators_) columns.push_back(evaluate(batch));
    return ChangeBatch(arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)),
                       batch.kinds());
  }

  std::shared_ptr<arrow::Schema> schema_;
  BadRows bad_rows_;
  std::vector<ChangeEvaluator> evaluators_;
};

}  // namespace

OperatorPtr MakeOperator(const ProjectStep& step, const OperatorContext& context) {
  return std::make_unique<Project>(step, context);
}

}  // namespace tailrace
