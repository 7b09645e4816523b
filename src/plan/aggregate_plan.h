#pragma once

#include <vector>

#include "plan/plan.h"

// From what users write to the steps that give one row for each key.
namespace tailrace {

Plan PlanAggregate(Plan input, std::vector<Expression> keys, std::vector<Expression> results);

Plan PlanDeduplicate(Plan input, const Duplicates& duplicates);

}  // namespace tailrace
