#include "plan/graph.h"

#include <set>

namespace tailrace {

std::vector<const PlanNode*> NodesOf(std::span<const Plan> plans) {
  std::vector<const PlanNode*> nodes;
  std::set<const PlanNode*> seen;
  const std::function<void(const Plan&)> visit = [&](const Plan& plan) {
    if (!plan || !seen.insert(plan.get()).second) return;
    visit(plan->input);
    visit(plan->right);
    nodes.push_back(plan.get());
  };
  for (const Plan& plan : plans) visit(plan);
  return nodes;
}

std::map<const PlanNode*, int> CountReaders(std::span<const Plan> plans) {
  std::map<const PlanNode*, int> readers;
  for (const Plan& plan : plans) ++readers[plan.get()];
  for (const PlanNode* const node : NodesOf(plans)) {
    if (node->input) ++readers[node->input.get()];
    if (node->right) ++readers[node->right.get()];
  }
  return readers;
}

std::vector<Plan> Rebuild(std::span<const Plan> plans, const Rebuilder& rebuild) {
  std::map<const PlanNode*, Plan> rebuilt{{nullptr, nullptr}};
  for (const PlanNode* const node : NodesOf(plans)) {
    rebuilt[node] = rebuild(*node, rebuilt.at(node->input.get()), rebuilt.at(node->right.get()));
  }
  std::vector<Plan> results;
  for (const Plan& plan : plans) results.push_back(rebuilt.at(plan.get()));
  return results;
}

}  // namespace tailrace
