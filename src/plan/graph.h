#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "plan/plan.h"

// A job's plans form a graph, in which several nodes may read one.
namespace tailrace {

/// Each node once, after its inputs.
std::vector<const PlanNode*> NodesOf(std::span<const Plan> plans);

/// How often each node is read, by another or as one of `plans`.
std::map<const PlanNode*, int> CountReaders(std::span<const Plan> plans);

/// Gives what stands for a node, given what stands for its inputs.
using Rebuilder = std::function<Plan(const PlanNode& node, Plan input, Plan right)>;

/// What was shared stays so.
std::vector<Plan> Rebuild(std::span<const Plan> plans, const Rebuilder& rebuild);

}  // namespace tailrace
