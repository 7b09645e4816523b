#pragma once

#include <set>
#include <string>

#include "plan/plan.h"
#include "tailrace/row_data.h"

// The steps of a plan that run code, and not expressions.
namespace tailrace::datastream {

using BatchFunction = std::function<void(const RowBatch&, Collector&)>;
using BatchPredicate = std::function<std::vector<bool>(const RowBatch&)>;

Plan PlanSelect(Plan input, const Names& columns);
Plan PlanMap(const Plan& input, const Names& kept, const Schema& computed, BatchFunction function);
Plan PlanFilter(const Plan& input, BatchPredicate predicate);

/// Makes these texts NULL in those of `columns` that are nullable text.
Plan PlanNullValues(const Plan& input, const Names& columns, const std::set<std::string>& texts);

/// Gives the declared columns, which must have their declared types and be NULL only if they may.
Plan PlanDeclared(Plan input, const Schema& declared);

}  // namespace tailrace::datastream
