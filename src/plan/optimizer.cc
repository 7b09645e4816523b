#include "plan/optimizer.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

/// What the steps after a node need of it, in the names of its output.
struct Demand {
  Names columns;
  std::vector<Expression> filters = {};
  std::optional<int64_t> limit = std::nullopt;
  bool peek = false;
  bool whole_updates = false;
  bool feeds_queries = false;
  /// Upserts will not do.
  bool before_images = false;
  /// If set, only these columns of a retraction are read, and one of a row that was never added
  /// does no harm.
  std::optional<Names> retracted_by = std::nullopt;
};

void KeepFields(const Names& names, Schema& schema) {
  std::erase_if(schema, [&](const Field& field) { return !Contains(names, field.name); });
}

class PushDown {
 public:
  explicit PushDown(const TimeZone& zone) : zone_(zone) {}

  Plan Rewrite(const Plan& plan, Demand demand) const {
    return std::visit([&](const auto& step) { return Rewrite(step, *plan, std::move(demand)); },
                      plan->step);
  }

 private:
  static Plan Rewrite(ReadStep read, const PlanNode& node, Demand demand) {
    const bool normalizes = demand.before_images && node.output.change_mode == ChangeMode::kUpsert;
    if (normalizes) {
      // A filtered source would delete keys that it never added.
      demand.filters.clear();
      demand.columns.insert(demand.columns.end(), read.key.begin(), read.key.end());
    }
    read.request = {node.output.schema, std::move(demand.filters), demand.limit,
                    demand.peek,        demand.whole_updates,      demand.feeds_queries};
    KeepFields(demand.columns, read.request.columns);
    const Plan plan = Extend(nullptr, std::move(read));
    return normalizes ? Extend(plan, NormalizeStep{}) : plan;
  }

  Plan Rewrite(const FilterStep& filter, const PlanNode& node, Demand demand) const {
    Expression predicate = Resolve(filter.predicate, node.output.schema, zone_);
    CollectColumns(predicate, demand.columns);
    for (Expression& conjunct : Conjuncts(predicate)) demand.filters.push_back(std::move(conjunct));
    return Extend(Rewrite(node.input, std::move(demand)), FilterStep{std::move(predicate)});
  }

  Plan Rewrite(const ProjectStep& project, const PlanNode& node, Demand demand) const {
    const Names wanted = std::exchange(demand.columns, {});
    const std::optional<Names> retracted_by = demand.retracted_by;
    if (retracted_by) demand.retracted_by.emplace();
    Names names;
    std::vector<Expression> columns;
    for (size_t i = 0; i < project.columns.size(); ++i) {
      const std::string& name = node.output.schema[i].name;
      if (!Contains(wanted, name)) continue;
      names.push_back(name);
      columns.push_back(Resolve(project.columns[i], node.input->output.schema, zone_).Alias(name));
      CollectColumns(columns.back(), demand.columns);
      if (retracted_by && Contains(*retracted_by, name)) {
        CollectColumns(columns.back(), demand.retracted_by.value());
      }
    }
    for (Expression& filter : demand.filters) filter = Substitute(filter, names, columns);
    return Extend(Rewrite(node.input, std::move(demand)), ProjectStep{std::move(columns)});
  }

  Plan Rewrite(const LimitStep& limit, const PlanNode& node, const Demand& demand) const {
    const StreamProperties& input = node.input->output;
    // Later filters stop here: they must not change which rows are counted.
    Demand below{.columns = demand.columns, .peek = true, .feeds_queries = demand.feeds_queries};
    for (const std::string& name : RowIdentity(input)) CollectColumns(Col(name), below.columns);
    if (input.bounded && input.change_mode == ChangeMode::kInsertOnly) below.limit = limit.count;
    return Extend(Rewrite(node.input, std::move(below)), limit);
  }

  Plan Rewrite(LookupStep lookup, const PlanNode& node, Demand demand) const {
    const Schema& input = node.input->output.schema;
    const Names right = NamesOf(lookup.view.schema);
    for (size_t i = 0; i < lookup.probes.size(); ++i) {
      const Field& key = FieldOf(lookup.view.request.columns, lookup.view.request.key[i]);
      lookup.probes[i] = ResolveBeside(lookup.probes[i], key.type, input, zone_);
      CollectColumns(lookup.probes[i], demand.columns);
    }
    if (lookup.condition) {
      lookup.condition = Resolve(*lookup.condition, node.output.schema, zone_);
      CollectColumns(*lookup.condition, demand.columns);
    }
    Narrow(demand.columns, lookup.view);

    std::erase_if(demand.columns, [&](const auto& name) { return Contains(right, name); });
    std::erase_if(demand.filters, [&](const auto& filter) { return ReadsAny(filter, right); });
    if (lookup.type == JoinType::kInner) demand.limit.reset();
    if (demand.retracted_by && !ContainsAll(NamesOf(input), *demand.retracted_by)) {
      demand.retracted_by.reset();
    }
    demand.feeds_queries |= lookup.view.table->options().cache.policy != CacheOptions::Policy::kAll;
    demand.before_images |= !lookup.is_unique();
    const bool needs_exact_retractions = !demand.retracted_by;
    Plan below = Rewrite(node.input, std::move(demand));
    lookup.remembers = needs_exact_retractions && below->output.change_mode == ChangeMode::kRetract;
    return Extend(std::move(below), std::move(lookup));
  }

  Plan Rewrite(const FirstChangesStep& first, const PlanNode& node, Demand demand) const {
    const StreamProperties& input = node.input->output;
    demand.filters.clear();
    demand.limit.reset();
    if (input.bounded && input.change_mode == ChangeMode::kInsertOnly) demand.limit = first.count;
    demand.peek = true;
    return Extend(Rewrite(node.input, std::move(demand)), first);
  }

  Plan Rewrite(FunctionStep call, const PlanNode& node, Demand demand) const {
    const Names input = NamesOf(node.input->output.schema);
    std::erase_if(demand.columns, [&](const auto& name) { return !Contains(input, name); });
    std::ranges::copy(call.arguments, std::back_inserter(demand.columns));
    // The function may have effects, so it sees every row.
    demand.filters.clear();
    demand.limit.reset();
    if (demand.retracted_by && !ContainsAll(input, *demand.retracted_by)) {
      demand.retracted_by.reset();
    }
    const bool needs_memory = !demand.retracted_by && !call.is_pure && !call.results.empty();
    Plan below = Rewrite(node.input, std::move(demand));
    call.remembers = needs_memory && below->output.change_mode == ChangeMode::kRetract;
    return Extend(std::move(below), std::move(call));
  }

  // Only the optimiser adds the other steps.
  static Plan Rewrite(const auto& /*step*/, const PlanNode& /*node*/, const Demand& /*demand*/) {
    Fail(ErrorKind::kOther, "A plan cannot be optimised twice.");
  }

  /// Resolves the view, and leaves it only the `wanted` columns.
  void Narrow(const Names& wanted, DimensionView& view) const {
    LookupRequest& request = view.request;
    Names read = request.key;
    const auto resolve = [&](const Expression& expression) {
      CollectColumns(expression, read);
      return Resolve(expression, request.columns, zone_);
    };
    std::ranges::transform(request.filters, request.filters.begin(), resolve);
    std::vector<Expression> columns;
    for (size_t i = 0; i < view.columns.size(); ++i) {
      if (Contains(wanted, view.schema[i].name)) columns.push_back(resolve(view.columns[i]));
    }
    view.columns = std::move(columns);
    KeepFields(wanted, view.schema);
    KeepFields(read, request.columns);
  }

  const TimeZone& zone_;
};

Plan Rewrite(const Plan& plan, const JobConfig& config, Demand demand) {
  if (config.batch_mode && !plan->output.bounded) {
    Fail(ErrorKind::kInvalidArgument,
         "execution.runtime-mode is batch, but this frame is an endless change stream. Read it "
         "with binlog=False, or set the mode to streaming.");
  }
  const Names columns = demand.columns = NamesOf(plan->output.schema);
  Plan rewritten = PushDown(config.time_zone).Rewrite(plan, std::move(demand));
  if (rewritten->output.schema.size() == columns.size()) return rewritten;
  // A step has added a column for its own use.
  ProjectStep project;
  for (const std::string& name : columns) project.columns.push_back(Col(name));
  return Extend(std::move(rewritten), std::move(project));
}

}  // namespace

Plan Optimize(const Plan& plan, const JobConfig& config, bool peek) {
  RowIdentity(plan->output);
  return Rewrite(plan, config, {.columns = {}, .peek = peek});
}

Plan OptimizeForSink(const Plan& plan, const JobConfig& config, const SinkNeeds& needs) {
  const StreamProperties& stream = plan->output;
  Demand demand{.columns = {}, .whole_updates = true};
  if (needs.ignores_retractions) demand.retracted_by.emplace();
  if (needs.ignores_retractions || stream.change_mode == ChangeMode::kInsertOnly) {
    return Rewrite(plan, config, std::move(demand));
  }
  if (needs.key.empty()) {
    demand.before_images = stream.key.empty();
    return Rewrite(plan, config, std::move(demand));
  }
  for (const std::string& name : needs.key) {
    if (!Contains(stream.event_columns, name)) continue;
    Fail(ErrorKind::kInvalidArgument,
         "'{}' describes a change, so a retraction cannot find its row by it. To keep a history, "
         "read with binlog_change_log_mode='ALL_AS_APPEND_ONLY'.",
         name);
  }
  const bool is_unique = !stream.key.empty() && ContainsAll(needs.key, stream.key);
  const bool is_same_key = is_unique && ContainsAll(stream.key, needs.key);
  demand.before_images = !is_same_key || needs.whole_retractions;
  if (is_unique && !needs.whole_retractions) demand.retracted_by = needs.key;
  const Plan rewritten = Rewrite(plan, config, std::move(demand));
  return is_unique ? rewritten : Extend(rewritten, RekeyStep{needs.key});
}

Plan WithServerKeys(const Plan& plan, const JobContext& context) {
  if (plan->output.change_mode == ChangeMode::kInsertOnly) return plan;
  Step step = plan->step;
  if (auto* read = std::get_if<ReadStep>(&step)) {
    // Upserts are by the declared key, whatever else is unique.
    if (plan->output.change_mode == ChangeMode::kRetract)
      read->key = read->source->FindKey(context);
  } else if (auto* lookup = std::get_if<LookupStep>(&step); lookup && !lookup->is_unique()) {
    lookup->table_key = lookup->source->FindKey(context);
  }
  return Extend(plan->input ? WithServerKeys(plan->input, context) : nullptr, std::move(step));
}

WriteRequest RequestFor(const Plan& plan) {
  return {plan->output.schema, plan->output.change_mode, plan->output.bounded};
}

}  // namespace tailrace
