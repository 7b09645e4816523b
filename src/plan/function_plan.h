#pragma once

#include <utility>
#include <vector>

#include "expression/user_function.h"
#include "plan/plan.h"

// User code runs in steps of its own, so that no other step has to know of it.
namespace tailrace {

/// Extends `input` with a column for each user call, and rewrites the expressions to read those.
/// Each keeps its alias, or the name that a projection would give it.
std::pair<Plan, std::vector<Expression>> LiftUserCalls(Plan input,
                                                       std::vector<Expression> expressions);

/// A function sees only the rows that the conditions ANDed before it have kept.
Plan FilterWithUserCalls(const Plan& input, const Expression& predicate);

/// Gives the fields of the function's result, for which it gets all of the input's columns.
Plan MapWithUserFunction(const Plan& input, const UserFunction& function);

}  // namespace tailrace
