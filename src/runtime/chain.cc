#include "runtime/chain.h"

#include <algorithm>
#include <utility>

namespace tailrace {

Chain::Chain(std::span<const PlanNode* const> nodes, Channel& output, const JobContext& context,
             bool waits)
    : output_(output), stop_(context.stop), waits_(waits) {
  for (const PlanNode* node : nodes) operators_.push_back(MakeOperator(*node, context));
}

void Chain::Pass(size_t position, ChangeBatch batch) {
  if (batch.num_rows() == 0) return;
  if (position == operators_.size()) {
    if (waits_) output_.WaitForRoom(Clock::now() + kForever, stop_);
    output_.Push(std::move(batch));
  } else if (Operator& step = *operators_[position]; !step.finished()) {
    step.Process(batch, [&](ChangeBatch result) { Pass(position + 1, std::move(result)); });
  }
}

bool Chain::finished() const { return std::ranges::any_of(operators_, &Operator::finished); }

}  // namespace tailrace
