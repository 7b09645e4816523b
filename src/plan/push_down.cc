#include "plan/push_down.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "plan/formulas.h"
#include "plan/stateful_properties.h"

namespace tailrace {
namespace {

void KeepFields(const Names& names, Schema& schema) {
  std::erase_if(schema, [&](const Field& field) { return !Contains(names, field.name); });
}

/// Those of `names` that are `wanted`, in their order.
Names Among(Names names, const Names& wanted) {
  std::erase_if(names, [&](const std::string& name) { return !Contains(wanted, name); });
  return names;
}

/// True if any was new.
bool AddNames(const Names& added, Names& names) {
  const size_t size = names.size();
  for (const std::string& name : added) CollectColumns(Col(name), names);
  return names.size() > size;
}

/// What is done to a source's changes. Readers that need different things cannot share the steps
/// that follow it.
enum class Repair : uint8_t { kNone, kBeforeImages, kExactRetractions };

Repair RepairFor(const Demand& demand, const StreamProperties& stream) {
  if (stream.change_mode == ChangeMode::kInsertOnly) return Repair::kNone;
  const bool reads_events = !Among(stream.event_columns, demand.columns).empty();
  const bool upserts = stream.change_mode == ChangeMode::kUpsert;
  if (demand.exact_for && (upserts || stream.starts_mid_history || reads_events)) {
    return Repair::kExactRetractions;
  }
  return upserts && demand.before_images ? Repair::kBeforeImages : Repair::kNone;
}

/// A lookup or a function may answer differently each time, so its readers share one, with the
/// repair that any of them needs. But a table needs the strays and events that others must not see.
bool IsOneForAllReaders(const PlanNode& node) {
  const bool may_differ = std::holds_alternative<LookupStep>(node.step) ||
                          std::holds_alternative<FunctionStep>(node.step);
  return may_differ && !node.output.starts_mid_history && node.output.event_columns.empty();
}

/// Without these, a retraction could be taken for that of an equal row that came at another time.
Names ColumnsThatTellApart(StreamProperties stream) {
  if (stream.change_mode == ChangeMode::kInsertOnly) return {};
  if (!stream.key.empty()) return stream.key;
  stream.change_mode = ChangeMode::kRetract;
  return RowIdentity(stream);
}

/// What a step that keeps its input's rows, or sums them, needs of it.
Demand DemandOfState(std::string step, const Demand& above) {
  return {.columns = {},
          .peek = above.peek,
          .whole_updates = true,
          .feeds_queries = above.feeds_queries,
          .before_images = true,
          .exact_for = std::move(step)};
}

class Rewriter {
 public:
  explicit Rewriter(const TimeZone& zone) : zone_(zone) {}

  /// A node's later reader may ask more of it than its first did, and then all is done again.
  std::vector<Plan> RewriteAll(std::span<const Plan> plans, std::span<const Demand> demands) {
    while (true) {
      std::vector<Plan> results;
      for (size_t i = 0; i < plans.size(); ++i) results.push_back(Rewrite(plans[i], demands[i]));
      if (!std::exchange(is_outdated_, false)) return results;
      rewritten_.clear();
    }
  }

 private:
  using Version = std::pair<const PlanNode*, Repair>;

  Plan Rewrite(const Plan& plan, const Demand& demand) {
    const Version version{
        plan.get(), IsOneForAllReaders(*plan) ? Repair::kNone : RepairFor(demand, plan->output)};
    const auto [known, is_first] = demands_.try_emplace(version, demand);
    const bool has_grown = !is_first && known->second.Include(demand);
    if (const auto done = rewritten_.find(version); done != rewritten_.end()) {
      is_outdated_ |= has_grown;
      // It may lack a column now, so the rest of this round goes on with the new demand.
      if (!has_grown) return done->second;
    }
    const auto rewrite = [&](const auto& step) { return Rewrite(step, *plan, known->second); };
    const bool repairs = !plan->input && version.second != Repair::kNone;
    return rewritten_[version] = repairs ? RepairRead(plan, version.second, known->second)
                                         : std::visit(rewrite, plan->step);
  }

  static Plan Rewrite(ReadStep read, const PlanNode& node, Demand demand) {
    read.request = {node.output.schema, std::move(demand.filters), demand.limit,
                    demand.peek,        demand.whole_updates,      demand.feeds_queries};
    KeepFields(demand.columns, read.request.columns);
    return Extend(nullptr, std::move(read));
  }

  Plan RepairRead(const Plan& read, Repair repair, Demand demand) {
    const StreamProperties& stream = read->output;
    const std::optional<std::string> step = std::exchange(demand.exact_for, std::nullopt);
    demand.before_images = false;
    if (stream.key.empty() && stream.change_mode == ChangeMode::kRetract) {
      for (const std::string& name : Among(stream.event_columns, demand.columns)) {
        Fail(ErrorKind::kInvalidArgument,
             "{} cannot use '{}': it describes a change, so a retraction does not repeat it. "
             "Declare the table's primary_key, or read with "
             "binlog_change_log_mode='ALL_AS_APPEND_ONLY'.",
             step.value_or(""), name);
      }
      AddNames(RowIdentity(stream), demand.columns);
      return Extend(Rewrite(read, demand), DropStraysStep{});
    }
    if (stream.key.empty()) RowIdentity(stream);  // It says why upserts cannot do without.
    // A filtered source would delete keys that it never added.
    demand.filters.clear();
    AddNames(stream.key, demand.columns);
    return Extend(Rewrite(read, demand), NormalizeStep{repair == Repair::kExactRetractions});
  }

  Plan Rewrite(const FilterStep& filter, const PlanNode& node, Demand demand) {
    Expression predicate = Use(filter.predicate, node.output.schema, demand);
    for (Expression& conjunct : Conjuncts(predicate)) demand.filters.push_back(std::move(conjunct));
    return Extend(Rewrite(node.input, demand), FilterStep{std::move(predicate)});
  }

  Plan Rewrite(const ProjectStep& project, const PlanNode& node, Demand demand) {
    const Names wanted = std::exchange(demand.columns, {});
    const std::optional<Names> retracted_by = demand.retracted_by;
    if (retracted_by) demand.retracted_by.emplace();
    Names names;
    std::vector<Expression> columns;
    for (size_t i = 0; i < project.columns.size(); ++i) {
      const std::string& name = node.output.schema[i].name;
      if (!Contains(wanted, name)) continue;
      names.push_back(name);
      columns.push_back(Use(project.columns[i], node.input->output.schema, demand).Alias(name));
      if (retracted_by && Contains(*retracted_by, name)) {
        CollectColumns(columns.back(), demand.retracted_by.value());
      }
    }
    for (Expression& filter : demand.filters) filter = Substitute(filter, names, columns);
    return Extend(Rewrite(node.input, demand), ProjectStep{std::move(columns)});
  }

  Plan Rewrite(const LimitStep& limit, const PlanNode& node, const Demand& demand) {
    const StreamProperties& input = node.input->output;
    // Later filters stop here: they must not change which rows are counted.
    Demand below{.columns = demand.columns, .peek = true, .feeds_queries = demand.feeds_queries};
    AddNames(RowIdentity(input), below.columns);
    if (input.bounded && input.change_mode == ChangeMode::kInsertOnly) below.limit = limit.count;
    return Extend(Rewrite(node.input, below), limit);
  }

  Plan Rewrite(LookupStep lookup, const PlanNode& node, Demand demand) {
    const Schema& input = node.input->output.schema;
    const Names right = NamesOf(lookup.view.schema);
    for (size_t i = 0; i < lookup.probes.size(); ++i) {
      const Field& key = FieldOf(lookup.view.request.columns, lookup.view.request.key[i]);
      lookup.probes[i] = ResolveBeside(lookup.probes[i], key.type, input, zone_);
      CollectColumns(lookup.probes[i], demand.columns);
    }
    if (lookup.condition) lookup.condition = Use(*lookup.condition, node.output.schema, demand);
    Narrow(demand.columns, lookup.view);

    std::erase_if(demand.columns, [&](const auto& name) { return Contains(right, name); });
    const auto reads_right = [&](const Expression& filter) { return ReadsAny(filter, right); };
    const bool is_filtered_later = std::erase_if(demand.filters, reads_right) > 0;
    if (is_filtered_later || lookup.type == JoinType::kInner) demand.limit.reset();
    if (demand.retracted_by && !ContainsAll(NamesOf(input), *demand.retracted_by)) {
      demand.retracted_by.reset();
    }
    demand.feeds_queries |= lookup.view.table->options().cache.policy != CacheOptions::Policy::kAll;
    demand.before_images |= !lookup.is_unique();
    const bool needs_exact_retractions = !demand.retracted_by;
    Plan below = Rewrite(node.input, demand);
    lookup.remembers = needs_exact_retractions && below->output.change_mode == ChangeMode::kRetract;
    return Extend(std::move(below), std::move(lookup));
  }

  Plan Rewrite(const FirstChangesStep& first, const PlanNode& node, Demand demand) {
    const StreamProperties& input = node.input->output;
    demand.filters.clear();
    demand.limit.reset();
    if (input.bounded && input.change_mode == ChangeMode::kInsertOnly) demand.limit = first.count;
    demand.peek = true;
    return Extend(Rewrite(node.input, demand), first);
  }

  Plan Rewrite(FunctionStep call, const PlanNode& node, Demand demand) {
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
    Plan below = Rewrite(node.input, demand);
    call.remembers = needs_memory && below->output.change_mode == ChangeMode::kRetract;
    return Extend(std::move(below), std::move(call));
  }

  Plan Rewrite(AggregateStep aggregate, const PlanNode& node, const Demand& demand) {
    const Schema& input = node.input->output.schema;
    Demand below = DemandOfState(aggregate.keys.empty() ? "agg()" : "group_by()", demand);
    std::erase_if(aggregate.aggregates, [&](const Expression& call) {
      return !Contains(demand.columns, call.node().alias);
    });
    for (Expression& key : aggregate.keys) {
      key = Use(key, input, below).Alias(key.node().alias.value_or(""));
    }
    for (Expression& named : aggregate.aggregates) {
      Call call = *As<Call>(named);
      for (Expression& argument : call.arguments) argument = Use(argument, input, below);
      named = MakeCall(std::move(call)).Alias(named.node().alias.value_or(""));
    }
    aggregate.upserts = demand.retracted_by && !demand.before_images && !aggregate.keys.empty();
    return Extend(Rewrite(node.input, below), std::move(aggregate));
  }

  Plan Rewrite(DeduplicateStep deduplicate, const PlanNode& node, const Demand& demand) {
    const Schema& input = node.input->output.schema;
    Demand below = DemandOfState("drop_duplicates()", demand);
    below.columns = demand.columns;
    AddNames(deduplicate.key, below.columns);
    if (deduplicate.order.empty())
      AddNames(ColumnsThatTellApart(node.input->output), below.columns);
    for (SortKey& key : deduplicate.order) key.value = Use(key.value, input, below);
    return Extend(RewriteExactly(node.input, below), std::move(deduplicate));
  }

  Plan Rewrite(JoinStep join, const PlanNode& node, Demand demand) {
    const Schema& left_schema = node.input->output.schema;
    const Schema& right_schema = node.right->output.schema;
    if (join.condition) {
      join.condition = Use(*join.condition, PairSchema(join, left_schema, right_schema), demand);
    }
    Demand left = DemandOfState("join()", demand);
    Demand right = left;
    left.columns = join.left_columns = Among(join.left_columns, demand.columns);
    right.columns = join.right_columns = Among(join.right_columns, demand.columns);
    for (JoinStep::Key& key : join.keys) {
      key.left = Use(key.left, left_schema, left);
      key.right = Use(key.right, right_schema, right);
    }
    Plan left_plan = Rewrite(node.input, left);
    return Extend(std::move(left_plan), std::move(join), Rewrite(node.right, right));
  }

  Plan Rewrite(UnionStep step, const PlanNode& node, Demand demand) {
    demand.before_images = true;
    Plan left = RewriteExactly(node.input, demand);
    return Extend(std::move(left), step, RewriteExactly(node.right, demand));
  }

  /// With no other columns than those demanded.
  Plan RewriteExactly(const Plan& plan, const Demand& demand) {
    return KeepColumns(Rewrite(plan, demand), Among(NamesOf(plan->output.schema), demand.columns));
  }

  /// Resolves the expression, and demands its columns.
  Expression Use(const Expression& expression, const Schema& schema, Demand& demand) const {
    CollectColumns(expression, demand.columns);
    return Resolve(expression, schema, zone_);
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
  /// All that has been asked of each. It only grows.
  std::map<Version, Demand> demands_;
  std::map<Version, Plan> rewritten_;
  bool is_outdated_ = false;
};

}  // namespace

bool Demand::Include(const Demand& other) {
  bool has_grown = AddNames(other.columns, columns);
  const auto include = [&](auto& own, const auto& wanted) {
    has_grown |= std::exchange(own, wanted) != wanted;
  };
  const bool filters_alike = std::ranges::is_permutation(filters, other.filters, AreSame);
  const auto is_unshared = [&](const Expression& filter) {
    return std::ranges::none_of(other.filters,
                                [&](const Expression& one) { return AreSame(one, filter); });
  };
  has_grown |= std::erase_if(filters, is_unshared) > 0;
  include(limit,
          filters_alike && limit && other.limit ? std::max(limit, other.limit) : std::nullopt);
  for (bool Demand::* const flag :
       {&Demand::peek, &Demand::whole_updates, &Demand::feeds_queries, &Demand::before_images}) {
    include(this->*flag, this->*flag || other.*flag);
  }
  if (retracted_by && other.retracted_by) {
    has_grown |= AddNames(*other.retracted_by, *retracted_by);
  } else {
    include(retracted_by, std::optional<Names>());
  }
  if (!exact_for) include(exact_for, other.exact_for);
  return has_grown;
}

std::vector<Plan> PushDown(std::span<const Plan> plans, std::span<const Demand> demands,
                           const TimeZone& zone) {
  return Rewriter(zone).RewriteAll(plans, demands);
}

}  // namespace tailrace
