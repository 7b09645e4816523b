#include "runtime/chain.h"

#include <algorithm>
#include <utility>

namespace tailrace {

Chain::Chain(std::span<const PlanNode* const> nodes, Channel& output) : output_(output) {
  for (const PlanNode* node : nodes) operators_.push_back(MakeOperator(*node));
}

void Chain::Push(ChangeBatch batch) {
  for (const auto& step : operators_) {
    std::optional<ChangeBatch> result = step->Process(std::move(batch));
    if (!result || result->num_rows() == 0) return;
    batch = *std::move(result);
  }
  output_.Push(std::move(batch));
}

bool Chain::finished() const { return std::ranges::any_of(operators_, &Operator::finished); }

}  // namespace tailrace
