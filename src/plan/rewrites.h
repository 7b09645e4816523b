#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"

// Changes to a job's plans that come before push-down. Each leaves their results as they are.
namespace tailrace {

/// The plans with the keys that the servers report, where they may save state.
std::vector<Plan> WithServerKeys(std::span<const Plan> plans, const JobContext& context);

/// Moves conditions to before the joins, unions and aggregates that they do not depend on.
std::vector<Plan> WithEarlyFilters(std::span<const Plan> plans, const TimeZone& zone);

/// Makes a function step of each formula that reads the clock on an updating stream, so that a
/// retraction gets the value that its row got.
std::vector<Plan> WithRepeatableFormulas(std::span<const Plan> plans, const TimeZone& zone);

}  // namespace tailrace
