#include "plan/optimizer.h"

#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "plan/graph.h"
#include "plan/push_down.h"
#include "plan/rewrites.h"

namespace tailrace {
namespace {

/// A source cannot know how many of its rows will turn out bad, and be passed over.
std::vector<Plan> WithUnlimitedReads(std::span<const Plan> plans) {
  return Rebuild(plans, [](const PlanNode& node, Plan input, Plan right) {
    Step step = node.step;
    if (auto* read = std::get_if<ReadStep>(&step)) read->request.limit.reset();
    return Extend(std::move(input), std::move(step), std::move(right));
  });
}

std::vector<Plan> Rewrite(std::span<const Plan> plans, std::span<const Demand> demands,
                          const JobConfig& config) {
  for (const Plan& plan : plans) {
    if (config.batch_mode && !plan->output.bounded) {
      Fail(ErrorKind::kInvalidArgument,
           "execution.runtime-mode is batch, but this frame is an endless change stream. Read it "
           "with binlog=False, or set the mode to streaming.");
    }
  }
  const TimeZone& zone = config.time_zone;
  std::vector<Plan> rewritten =
      PushDown(WithRepeatableFormulas(WithEarlyFilters(plans, zone), zone), demands, zone);
  if (config.tolerances.dead_letter_path) rewritten = WithUnlimitedReads(rewritten);
  // A step may pass on a column that it, or another reader, needs.
  for (size_t i = 0; i < plans.size(); ++i) {
    rewritten[i] = KeepColumns(rewritten[i], demands[i].columns);
  }
  return rewritten;
}

bool IsUniqueBy(const Names& key, const StreamProperties& stream) {
  return !stream.key.empty() && ContainsAll(key, stream.key);
}

bool AppliesByKey(const SinkNeeds& needs, const StreamProperties& stream) {
  return !needs.key.empty() && !needs.ignores_retractions &&
         stream.change_mode != ChangeMode::kInsertOnly;
}

/// The columns of the node's input from which these are computed.
Names OperandsOf(const PlanNode& node, const Names& columns) {
  Names operands;
  for (const std::string& name : columns) {
    if (const auto* project = std::get_if<ProjectStep>(&node.step)) {
      CollectColumns(project->columns[IndexOf(node.output.schema, name)], operands);
    } else if (Contains(NamesOf(node.input->output.schema), name)) {
      operands.push_back(name);
    } else if (const auto* lookup = std::get_if<LookupStep>(&node.step)) {
      for (const Expression& probe : lookup->probes) CollectColumns(probe, operands);
    } else if (const auto* call = std::get_if<FunctionStep>(&node.step)) {
      std::ranges::copy(call->arguments, std::back_inserter(operands));
    }
  }
  return operands;
}

/// An upsert gives only the key of the row that it replaces, and no state holds a row from before
/// the start. The sink would keep that row for good if it found it by other columns.
void CheckFindsEarlierRows(const Plan& plan, const Names& columns, const Names& sink_key) {
  if (!plan || !plan->output.starts_mid_history) return;
  if (plan->input) {
    const Names operands = OperandsOf(*plan, columns);
    CheckFindsEarlierRows(plan->input, operands, sink_key);
    CheckFindsEarlierRows(plan->right, operands, sink_key);
  } else if (!RetractionsHold(plan->output, columns)) {
    Fail(ErrorKind::kInvalidArgument,
         "A write by ({}) could not remove the rows from before this UPSERT stream starts, as its "
         "changes name a row only by ({}). Read with binlog_change_log_mode='ALL', or with "
         "binlog_startup_mode='INITIAL'.",
         Join(sink_key), Join(plan->output.key));
  }
}

Demand DemandOf(const SinkNeeds& needs, const StreamProperties& stream) {
  Demand demand{.columns = NamesOf(stream.schema), .whole_updates = true};
  if (needs.ignores_retractions) demand.retracted_by.emplace();
  if (!AppliesByKey(needs, stream)) {
    demand.before_images = !needs.ignores_retractions && stream.key.empty();
    return demand;
  }
  for (const std::string& name : needs.key) {
    if (!Contains(stream.event_columns, name)) continue;
    Fail(ErrorKind::kInvalidArgument,
         "'{}' describes a change, so a retraction cannot find its row by it. To keep a history, "
         "read with binlog_change_log_mode='ALL_AS_APPEND_ONLY'.",
         name);
  }
  const bool is_unique = IsUniqueBy(needs.key, stream);
  const bool is_same_key = is_unique && ContainsAll(stream.key, needs.key);
  demand.before_images = !is_same_key || needs.whole_retractions;
  if (is_unique && !needs.whole_retractions) demand.retracted_by = needs.key;
  return demand;
}

}  // namespace

Plan Optimize(const Plan& plan, const JobConfig& config, bool peek) {
  RowIdentity(plan->output);
  const Demand demand{.columns = NamesOf(plan->output.schema), .peek = peek};
  return Rewrite({&plan, 1}, {&demand, 1}, config).front();
}

std::vector<Plan> OptimizeForSinks(std::span<const Plan> plans, std::span<const SinkNeeds> needs,
                                   const JobConfig& config) {
  std::vector<Demand> demands;
  for (size_t i = 0; i < plans.size(); ++i) demands.push_back(DemandOf(needs[i], plans[i]->output));
  std::vector<Plan> rewritten = Rewrite(plans, demands, config);
  for (size_t i = 0; i < plans.size(); ++i) {
    const StreamProperties& stream = plans[i]->output;
    const Names& key = needs[i].key;
    if (!AppliesByKey(needs[i], stream)) continue;
    CheckFindsEarlierRows(plans[i], key, key);
    if (!IsUniqueBy(key, stream)) rewritten[i] = Extend(rewritten[i], RekeyStep{key});
  }
  return rewritten;
}

WriteRequest RequestFor(const Plan& plan) {
  return {plan->output.schema, plan->output.change_mode, plan->output.bounded};
}

}  // namespace tailrace
