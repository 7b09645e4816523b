#pragma once

#include "connector/sink.h"
#include "core/job_config.h"
#include "plan/plan.h"

namespace tailrace {

/// Makes a plan ready to run: resolves its expressions, drops the columns that nothing uses, and
/// offers its filters and limit to the source. Throws if the plan cannot give a right result.
Plan Optimize(const Plan& plan, const JobConfig& config, bool peek);

/// The same, and keeps just the state that a sink with these needs makes necessary.
Plan OptimizeForSink(const Plan& plan, const JobConfig& config, const SinkNeeds& needs);

/// The plan with the keys that the servers report, where they may save state.
Plan WithServerKeys(const Plan& plan, const JobContext& context);

WriteRequest RequestFor(const Plan& plan);

}  // namespace tailrace
