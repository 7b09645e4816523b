#include <utility>

#include "plan/aggregate_plan.h"
#include "plan/join_plan.h"
#include "tailrace/data_frame.h"

namespace tailrace {

DataFrame DataFrame::Join(const DataFrame& other, const JoinOptions& join) const {
  return DataFrame(PlanJoin(plan_, other.plan_, join));
}

DataFrame DataFrame::UnionAll(const DataFrame& other) const {
  return DataFrame(PlanUnion(plan_, other.plan_));
}

DataFrame DataFrame::DropDuplicates(const Duplicates& duplicates) const {
  return DataFrame(PlanDeduplicate(plan_, duplicates));
}

DataFrame DataFrame::Aggregate(std::vector<Expression> keys,
                               std::vector<Expression> results) const {
  return DataFrame(PlanAggregate(plan_, std::move(keys), std::move(results)));
}

}  // namespace tailrace
