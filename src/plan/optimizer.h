#pragma once

#include <span>
#include <vector>

#include "connector/sink.h"
#include "core/job_config.h"
#include "plan/plan.h"

namespace tailrace {

/// Makes a plan ready to run for a consumer that reads every change. Throws if the plan cannot
/// give a right result.
Plan Optimize(const Plan& plan, const JobConfig& config, bool peek);

/// The same for the plans of one job, each with just the state that its sink makes necessary.
std::vector<Plan> OptimizeForSinks(std::span<const Plan> plans, std::span<const SinkNeeds> needs,
                                   const JobConfig& config);

WriteRequest RequestFor(const Plan& plan);

}  // namespace tailrace
