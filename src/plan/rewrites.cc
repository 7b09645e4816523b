#include "plan/rewrites.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <set>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/overloaded.h"
#include "core/schema.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "plan/formulas.h"
#include "plan/graph.h"

namespace tailrace {
namespace {

class FilterMover {
 public:
  FilterMover(std::span<const Plan> plans, const TimeZone& zone)
      : readers_(CountReaders(plans)), zone_(zone) {}

  Plan operator()(const PlanNode& node, Plan input, Plan right) {
    const auto* filter = std::get_if<FilterStep>(&node.step);
    Plan rebuilt = filter != nullptr ? Filter(std::move(input), filter->predicate)
                                     : Extend(std::move(input), node.step, std::move(right));
    if (readers_.at(&node) > 1) shared_.insert(rebuilt);
    return rebuilt;
  }

 private:
  Plan Filter(Plan plan, const Expression& predicate) const {
    std::vector<Expression> staying;
    for (const Expression& condition : Conjuncts(predicate)) {
      if (Plan moved = MoveInto(plan, condition)) {
        plan = std::move(moved);
      } else {
        staying.push_back(condition);
      }
    }
    if (staying.empty()) return plan;
    return Extend(std::move(plan), FilterStep{MakeCall(Function::kAnd, std::move(staying))});
  }

  /// The plan with the condition applied before a step that combines rows; else null.
  Plan MoveInto(const Plan& plan, const Expression& condition) const {
    const Schema& schema = plan->output.schema;
    // Earlier, it would also meet the rows that other steps drop.
    if (shared_.contains(plan) || !IsDeterministic(condition) ||
        CanFail(Resolve(condition, schema, zone_), schema)) {
      return nullptr;
    }
    const auto reads_only = [&](const Names& names) {
      return ContainsAll(names, ColumnsOf(condition));
    };
    const auto through = [&](const Expression& below) {
      Plan moved = MoveInto(plan->input, below);
      return moved ? Extend(std::move(moved), plan->step) : nullptr;
    };
    const auto before = [&](const Expression& below) {
      return Extend(Filter(plan->input, below), plan->step, plan->right);
    };
    return std::visit(
        Overloaded{
            [&](const FilterStep&) { return through(condition); },
            [&](const ProjectStep& project) {
              return through(Substitute(condition, NamesOf(schema), project.columns));
            },
            [&](const LookupStep&) {
              return reads_only(NamesOf(plan->input->output.schema)) ? through(condition) : nullptr;
            },
            [&](const AggregateStep& aggregate) {
              const Names& keys = plan->output.key;
              if (keys.empty() || !reads_only(keys)) return Plan();
              return before(Substitute(condition, keys, aggregate.keys));
            },
            [&](const DeduplicateStep& deduplicate) {
              return reads_only(deduplicate.key) ? before(condition) : nullptr;
            },
            [&](const UnionStep& step) {
              return Extend(Filter(plan->input, condition), step, Filter(plan->right, condition));
            },
            [&](const JoinStep& join) {
              if (reads_only(join.left_columns) && !join.keeps_unmatched_right()) {
                return before(condition);
              }
              if (!reads_only(join.right_columns) || join.keeps_unmatched_left()) return Plan();
              return Extend(plan->input, join, Filter(plan->right, condition));
            },
            [](const auto&) { return Plan(); },
        },
        plan->step);
  }

  std::map<const PlanNode*, int> readers_;
  std::set<Plan> shared_;
  TimeZone zone_;
};

std::vector<Expression*> FormulasOf(Step& step) {
  std::vector<Expression*> formulas;
  const auto add = [&](std::vector<Expression>& expressions) {
    for (Expression& expression : expressions) formulas.push_back(&expression);
  };
  std::visit(Overloaded{
                 [&](FilterStep& filter) { formulas.push_back(&filter.predicate); },
                 [&](ProjectStep& project) { add(project.columns); },
                 [&](AggregateStep& aggregate) {
                   add(aggregate.keys);
                   add(aggregate.aggregates);
                 },
                 [&](DeduplicateStep& deduplicate) {
                   for (SortKey& key : deduplicate.order) formulas.push_back(&key.value);
                 },
                 [](auto&) {},
             },
             step);
  return formulas;
}

/// Extends `plan` with the formula's value, and gives that column.
Expression AddAsFunction(Plan& plan, const Expression& formula, const TimeZone& zone) {
  const Schema& schema = plan->output.schema;
  FunctionStep step{formula.ToString(), ColumnsOf(formula)};
  Schema arguments;
  for (const std::string& name : step.arguments) arguments.push_back(FieldOf(schema, name));
  const Expression resolved = Resolve(formula, arguments, zone);
  const std::string name = UnusedName(step.name, NamesOf(schema));
  step.results = {{name, ResultType(resolved, arguments)}};
  step.function = [evaluate = Compile(resolved, arguments),
                   results = ToArrow(step.results)](const ChangeBatch& batch) {
    return ChangeBatch(
        arrow::RecordBatch::Make(results, batch.num_rows(), {evaluate(*batch.rows())}));
  };
  plan = Extend(plan, std::move(step));
  return Col(name);
}

}  // namespace

std::vector<Plan> WithServerKeys(std::span<const Plan> plans, const JobContext& context) {
  return Rebuild(plans, [&](const PlanNode& node, Plan input, Plan right) {
    Step step = node.step;
    const ChangeMode mode = node.output.change_mode;
    // Upserts are by the declared key, whatever else is unique.
    if (auto* read = std::get_if<ReadStep>(&step); read && mode == ChangeMode::kRetract) {
      read->key = read->source->FindKey(context);
    } else if (auto* lookup = std::get_if<LookupStep>(&step);
               lookup && mode != ChangeMode::kInsertOnly && !lookup->is_unique()) {
      lookup->table_key = lookup->source->FindKey(context);
    }
    return Extend(std::move(input), std::move(step), std::move(right));
  });
}

std::vector<Plan> WithEarlyFilters(std::span<const Plan> plans, const TimeZone& zone) {
  return Rebuild(plans, FilterMover(plans, zone));
}

std::vector<Plan> WithRepeatableFormulas(std::span<const Plan> plans, const TimeZone& zone) {
  return Rebuild(plans, [&](const PlanNode& node, Plan input, Plan right) {
    Step step = node.step;
    const auto lift = [&](const Expression& part) -> std::optional<Expression> {
      if (IsDeterministic(part)) return part;
      if (!std::ranges::all_of(As<Call>(part)->arguments, IsDeterministic)) return std::nullopt;
      return AddAsFunction(input, part, zone);
    };
    const std::vector<Expression*> formulas = FormulasOf(step);
    for (size_t i = 0; i < formulas.size(); ++i) {
      Expression& formula = *formulas[i];
      if (input->output.change_mode == ChangeMode::kInsertOnly || IsDeterministic(formula))
        continue;
      formula = Replace(formula, lift).Alias(formula.node().alias.value_or(fmt::format("_c{}", i)));
    }
    return KeepColumns(Extend(std::move(input), std::move(step), std::move(right)),
                       NamesOf(node.output.schema));
  });
}

}  // namespace tailrace
