#include "operator/operator.h"

#include "core/overloaded.h"

namespace tailrace {

bool NeedsAllRows(const PlanNode& node) { return std::holds_alternative<LimitStep>(node.step); }

std::unique_ptr<Operator> MakeOperator(const PlanNode& node) {
  return std::visit(Overloaded{
                        [](const ReadStep&) { return std::unique_ptr<Operator>(); },
                        [&](const auto& step) { return MakeOperator(step, node); },
                    },
                    node.step);
}

}  // namespace tailrace
