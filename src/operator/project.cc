#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "operator/changes.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

class Project final : public Operator {
 public:
  Project(const ProjectStep& step, const PlanNode& node) : schema_(ToArrow(node.output.schema)) {
    for (const Expression& column : step.columns) {
      const StreamProperties& input = node.input->output;
      evaluators_.push_back(ForChanges(Compile(column, input.schema), column, input));
    }
  }

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    arrow::ArrayVector columns;
    for (const ChangeEvaluator& evaluate : evaluators_) columns.push_back(evaluate(batch));
    emit(ChangeBatch(arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)),
                     batch.kinds()));
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<ChangeEvaluator> evaluators_;
};

}  // namespace

OperatorPtr MakeOperator(const ProjectStep& step, const OperatorContext& context) {
  return std::make_unique<Project>(step, context.node);
}

}  // namespace tailrace
