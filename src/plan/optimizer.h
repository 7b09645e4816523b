#pragma once

#include "core/job_config.h"
#include "plan/plan.h"

namespace tailrace {

/// Makes a plan ready to run: resolves its expressions, drops the columns that nothing uses, and
/// offers its filters and limit to the source. Throws if the plan cannot give a right result.
Plan Optimize(const Plan& plan, const JobConfig& config, bool peek);

}  // namespace tailrace
