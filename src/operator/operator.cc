#include "operator/operator.h"

#include "core/overloaded.h"

namespace tailrace {

bool NeedsOwnThread(const PlanNode& node) {
  return !std::holds_alternative<FilterStep>(node.step) &&
         !std::holds_alternative<ProjectStep>(node.step);
}

OperatorPtr MakeOperator(const PlanNode& node, const JobContext& context) {
  return std::visit(Overloaded{
                        [](const ReadStep&) { return OperatorPtr(); },
                        [&](const auto& step) { return MakeOperator(step, node, context); },
                    },
                    node.step);
}

}  // namespace tailrace
