#include "plan/row_keys.h"

#include <map>
#include <utility>

#include "core/schema.h"
#include "plan/graph.h"

namespace tailrace {
namespace {

/// The read with the rest of its table's key, as text; null if it lacks none.
Plan WithWholeKey(const PlanNode& node, const JobContext& context) {
  ReadStep read = std::get<ReadStep>(node.step);
  Schema& columns = read.request.columns;
  for (const std::string& name : read.source->FindKey(context)) {
    if (!Contains(NamesOf(columns), name)) columns.push_back({name, DataType::String()});
  }
  return columns.size() > node.output.schema.size() ? Extend(nullptr, std::move(read)) : nullptr;
}

bool DropsStrays(const PlanNode& node) { return std::holds_alternative<DropStraysStep>(node.step); }

}  // namespace

std::vector<Plan> WithRowKeys(std::span<const Plan> plans, const JobContext& context) {
  std::map<const PlanNode*, Plan> widened;
  for (const PlanNode* const node : NodesOf(plans)) {
    if (!DropsStrays(*node)) continue;
    if (Plan read = WithWholeKey(*node->input, context)) widened[node->input.get()] = read;
  }
  if (widened.empty()) return {plans.begin(), plans.end()};
  return Rebuild(plans, [&](const PlanNode& node, Plan input, Plan right) {
    const auto read = widened.find(DropsStrays(node) ? node.input.get() : &node);
    if (read == widened.end()) return Extend(std::move(input), node.step, std::move(right));
    return KeepColumns(DropsStrays(node) ? Extend(read->second, node.step) : read->second,
                       NamesOf(node.output.schema));
  });
}

}  // namespace tailrace
