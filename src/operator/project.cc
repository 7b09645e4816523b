#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "expression/evaluator.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

class Project final : public Operator {
 public:
  Project(const ProjectStep& step, const PlanNode& node) : schema_(ToArrow(node.output.schema)) {
    for (const Expression& column : step.columns) {
      evaluators_.push_back(Compile(column, node.input->output.schema));
    }
  }

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    arrow::ArrayVector columns;
    for (const Evaluator& evaluate : evaluators_) columns.push_back(evaluate(*batch.rows()));
    emit(ChangeBatch(arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)),
                     batch.kinds()));
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Evaluator> evaluators_;
};

}  // namespace

OperatorPtr MakeOperator(const ProjectStep& step, const PlanNode& node,
                         const JobContext& /*context*/) {
  return std::make_unique<Project>(step, node);
}

}  // namespace tailrace
