#pragma once

#include "plan/plan.h"

// From what users write to the steps that have two inputs.
namespace tailrace {

Plan PlanJoin(Plan left, Plan right, const JoinOptions& join);

Plan PlanUnion(Plan left, Plan right);

}  // namespace tailrace
