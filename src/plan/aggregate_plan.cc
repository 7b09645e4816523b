#include "plan/aggregate_plan.h"

#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtin.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "plan/formulas.h"
#include "plan/function_plan.h"

namespace tailrace {
namespace {

const std::string& NameOf(const Expression& named) {
  return named.node().alias.value();  // NOLINT(*-unchecked-optional-access)
}

bool IsAggregateCall(const Expression& expression) {
  const auto* call = As<Call>(expression);
  return call != nullptr && IsAggregate(call->function);
}

/// Gives each its alias, or the name that Flink would.
void NameAll(std::vector<Expression>& expressions, int& unnamed) {
  for (Expression& expression : expressions) {
    if (expression.node().alias) continue;
    const auto* column = As<ColumnRef>(expression);
    expression = expression.Alias(column ? column->name : fmt::format("EXPR${}", unnamed++));
  }
}

class AggregatePlanner {
 public:
  AggregatePlanner(const Schema& input, std::vector<Expression> keys, Names taken)
      : input_(input), step_{std::move(keys), {}}, taken_(std::move(taken)) {}

  /// The result as a formula over the step's output.
  Expression Lift(const Expression& result) {
    const auto lift = [&](const Expression& part) -> std::optional<Expression> {
      if (IsAggregateCall(part)) return Col(ColumnFor(part, &part == &result));
      for (const Expression& key : step_.keys) {
        if (AreSame(key, part)) return Col(NameOf(key));
      }
      const auto* column = As<ColumnRef>(part);
      if (column == nullptr) {
        CheckOperation(part);
        return std::nullopt;
      }
      if (std::ranges::count(step_.keys, column->name, NameOf) > 0) return part;
      IndexOf(input_, column->name);
      Fail(ErrorKind::kInvalidArgument,
           "'{0}' has many values in a group. Add it to group_by(), or aggregate it, as in "
           "col('{0}').max.",
           column->name);
    };
    return Replace(result, lift).Alias(NameOf(result));
  }

  Plan Build(Plan input) && {
    std::vector<Expression> operands = step_.keys;
    for (const Expression& aggregate : step_.aggregates) {
      std::ranges::copy(As<Call>(aggregate)->arguments, std::back_inserter(operands));
    }
    auto [called, lifted] = LiftUserCalls(std::move(input), std::move(operands));
    auto next = lifted.begin();
    for (Expression& key : step_.keys) key = *next++;
    for (Expression& aggregate : step_.aggregates) {
      Call call = *As<Call>(aggregate);
      for (Expression& argument : call.arguments) argument = *next++;
      aggregate = MakeCall(std::move(call)).Alias(NameOf(aggregate));
    }
    return Extend(std::move(called), std::move(step_));
  }

 private:
  /// An unknown aggregate, such as `col("a").mean`, reads as a field, and its own error says more.
  void CheckOperation(const Expression& part) const {
    const auto* call = As<Call>(part);
    if (call == nullptr || call->builtin == nullptr || call->builtin->name != "GET") return;
    const auto* column = As<ColumnRef>(call->arguments.front());
    if (column != nullptr && std::ranges::count(step_.keys, column->name, NameOf) == 0) {
      Resolve(part, input_, TimeZone());
    }
  }

  std::string ColumnFor(const Expression& aggregate, bool is_whole_result) {
    for (const Expression& known : step_.aggregates) {
      if (AreSame(known, aggregate)) return NameOf(known);
    }
    std::string name =
        is_whole_result ? NameOf(aggregate) : UnusedName(aggregate.ToString(), taken_);
    taken_.push_back(name);
    step_.aggregates.push_back(aggregate.Alias(name));
    return name;
  }

  const Schema& input_;
  AggregateStep step_;
  Names taken_;
};

}  // namespace

Plan PlanAggregate(Plan input, std::vector<Expression> keys, std::vector<Expression> results) {
  if (keys.empty() && results.empty()) {
    Fail(ErrorKind::kInvalidArgument, "agg() needs at least one aggregate.");
  }
  int unnamed = 0;
  NameAll(keys, unnamed);
  NameAll(results, unnamed);
  Names names;
  std::vector<Expression> columns;
  for (const Expression& key : keys) columns.push_back(Col(names.emplace_back(NameOf(key))));
  std::ranges::transform(results, std::back_inserter(names), NameOf);

  AggregatePlanner planner(input->output.schema, std::move(keys), names);
  for (const Expression& result : results) columns.push_back(planner.Lift(result));
  Plan aggregated = std::move(planner).Build(std::move(input));
  const auto is_column = [](const Expression& column) { return As<ColumnRef>(column) != nullptr; };
  if (NamesOf(aggregated->output.schema) == names && std::ranges::all_of(columns, is_column)) {
    return aggregated;
  }
  auto [called, lifted] = LiftUserCalls(aggregated, std::move(columns));
  return Extend(std::move(called), ProjectStep{std::move(lifted)});
}

Plan PlanDeduplicate(Plan input, const Duplicates& duplicates) {
  const Names columns = NamesOf(input->output.schema);
  DeduplicateStep step{{}, duplicates.order_by, duplicates.keep_last};
  for (const std::string& name : duplicates.subset.empty() ? columns : duplicates.subset) {
    if (!Contains(step.key, name)) step.key.push_back(name);
  }
  std::vector<Expression> values;
  for (const SortKey& key : step.order) values.push_back(key.value);
  auto [called, lifted] = LiftUserCalls(input, std::move(values));
  for (size_t i = 0; i < lifted.size(); ++i) {
    SortKey& key = step.order[i];
    const bool nulls_first = key.nulls_first.value_or(!key.descending);
    key = {lifted[i], key.descending != duplicates.keep_last, nulls_first != duplicates.keep_last};
  }
  const bool compares_whole_rows = ContainsAll(step.key, columns);
  const Plan deduplicated = Extend(std::move(called), std::move(step));
  if (!compares_whole_rows) return KeepColumns(deduplicated, columns);

  // Which of several equal rows stays does not matter, so counting them is enough.
  AggregateStep distinct;
  for (const std::string& name : columns) distinct.keys.push_back(Col(name).Alias(name));
  return Extend(std::move(input), std::move(distinct));
}

}  // namespace tailrace
