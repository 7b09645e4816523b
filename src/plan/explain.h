#pragma once

#include <memory>
#include <span>
#include <string>

#include "connector/sink.h"
#include "plan/plan.h"

namespace tailrace {

/// A line for each step of an optimised plan, with its inputs indented below it. With `sinks`,
/// there is one for each plan.
std::string Explain(const JobConfig& config, std::span<const Plan> plans,
                    std::span<const std::shared_ptr<const Sink>> sinks = {});

/// What the step does, in one line.
std::string Headline(const PlanNode& node);

}  // namespace tailrace
