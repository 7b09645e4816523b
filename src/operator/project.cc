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

  std::optional<ChangeBatch> Process(ChangeBatch batch) override {
    arrow::ArrayVector columns;
    for (const Evaluator& evaluate : evaluators_) columns.push_back(evaluate(*batch.rows()));
    return ChangeBatch(arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)),
                       batch.kinds());
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Evaluator> evaluators_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const ProjectStep& project, const PlanNode& node) {
  return std::make_unique<Project>(project, node);
}

}  // namespace tailrace
