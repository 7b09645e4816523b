#include "operator/operator.h"

#include "core/overloaded.h"

namespace tailrace {
namespace {

class Union final : public Operator {
 public:
  void Process(const ChangeBatch& batch, const Emit& emit) override { emit(batch); }
};

}  // namespace

bool NeedsOwnThread(const PlanNode& node) {
  return !std::holds_alternative<FilterStep>(node.step) &&
         !std::holds_alternative<ProjectStep>(node.step);
}

OperatorPtr MakeOperator(const OperatorContext& context) {
  return std::visit(Overloaded{
                        [](const ReadStep&) { return OperatorPtr(); },
                        [](UnionStep) -> OperatorPtr { return std::make_unique<Union>(); },
                        [&](const auto& step) { return MakeOperator(step, context); },
                    },
                    context.node.step);
}

}  // namespace tailrace
