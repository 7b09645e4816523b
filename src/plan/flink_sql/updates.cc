#include "plan/flink_sql/updates.h"

#include "plan/graph.h"

namespace tailrace::flink_sql {
namespace {

/// The step from which the rows take their identity: those after it give at most one for each.
const PlanNode& OriginOfRows(const Plan& plan) {
  const auto* const lookup = std::get_if<LookupStep>(&plan->step);
  const bool passes = std::holds_alternative<FilterStep>(plan->step) ||
                      std::holds_alternative<ProjectStep>(plan->step) ||
                      (lookup != nullptr && lookup->is_unique());
  return passes ? OriginOfRows(plan->input) : *plan;
}

bool RevisesRows(const PlanNode& node) {
  if (node.output.change_mode != ChangeMode::kInsertOnly) return true;
  if (const auto* aggregate = std::get_if<AggregateStep>(&node.step))
    return !aggregate->aggregates.empty();
  if (const auto* deduplicate = std::get_if<DeduplicateStep>(&node.step))
    return !deduplicate->order.empty() || deduplicate->prefers_later;
  const auto* const join = std::get_if<JoinStep>(&node.step);
  return join != nullptr && (join->keeps_unmatched_left() || join->keeps_unmatched_right());
}

}  // namespace

bool UpdatesOnFlink(const Plan& plan, bool is_batch) {
  return !is_batch && std::ranges::any_of(NodesOf({&plan, 1}),
                                          [](const PlanNode* node) { return RevisesRows(*node); });
}

bool UpdatesInPlace(const Plan& plan) {
  if (MayDropUpdates(plan)) return false;
  const PlanNode& origin = OriginOfRows(plan);
  // A step that groups rows deletes a group that is empty between the halves of an update.
  return IsOrderedByKey(plan) &&
         !(origin.input && UpdatesOnFlink(origin.input, /*is_batch=*/false));
}

bool KeepsKeyOrder(const Plan& plan) { return !plan->output.key.empty() && IsOrderedByKey(plan); }

bool IsOrderedByKey(const Plan& plan) {
  const PlanNode& origin = OriginOfRows(plan);
  return !origin.output.key.empty() && (std::holds_alternative<ReadStep>(origin.step) ||
                                        std::holds_alternative<AggregateStep>(origin.step) ||
                                        std::holds_alternative<DeduplicateStep>(origin.step));
}

bool MayDropUpdates(const Plan& plan) {
  if (std::holds_alternative<ProjectStep>(plan->step)) return MayDropUpdates(plan->input);
  if (const auto* lookup = std::get_if<LookupStep>(&plan->step))
    return lookup->type == JoinType::kInner || MayDropUpdates(plan->input);
  return std::holds_alternative<FilterStep>(plan->step) ||
         std::holds_alternative<JoinStep>(plan->step);
}

}  // namespace tailrace::flink_sql
