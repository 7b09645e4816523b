#include "plan/explain.h"

#include <fmt/format.h>

#include <array>

#include "core/overloaded.h"
#include "core/schema.h"
#include "expression/node.h"
#include "plan/graph.h"

namespace tailrace {
namespace {

std::string DescribeOutput(const StreamProperties& output) {
  if (output.change_mode == ChangeMode::kInsertOnly) return output.bounded ? "bounded" : "+I";
  if (output.change_mode == ChangeMode::kRetract) return "+I -U +U -D";
  return output.key.empty() ? "+I +U -D" : fmt::format("+I +U -D by {}", Join(output.key));
}

Names DescribeLookup(const LookupStep& lookup) {
  const LookupRequest& request = lookup.view.request;
  Names lines = lookup.view.table->Describe(request);
  Names conditions;
  for (size_t i = 0; i < request.key.size(); ++i) {
    conditions.push_back(fmt::format("{} = {}", lookup.probes[i].ToString(), request.key[i]));
  }
  if (lookup.condition) conditions.push_back(lookup.condition->ToString());
  lines.front() =
      fmt::format("{} lookup in {} on {}", lookup.type == JoinType::kLeft ? "Left" : "Inner",
                  lines.front(), Join(conditions, " AND "));
  lines.push_back("columns: " + Join(NamesOf(request.columns)));
  for (const Expression& filter : request.filters) lines.push_back("filter: " + filter.ToString());
  constexpr std::array kPolicies{"none", "LRU", "ALL"};
  const auto policy = static_cast<size_t>(lookup.view.table->options().cache.policy);
  lines.push_back(fmt::format("cache: {}", kPolicies.at(policy)));
  if (lookup.remembers) lines.emplace_back("state: what each live row was joined with");
  return lines;
}

std::string Named(const Expression& formula, const std::string& name) {
  const std::string text = formula.ToString();
  return text == name ? name : fmt::format("{} AS {}", text, name);
}

/// The formulas as the node's columns from `first` on.
std::string NamedAll(const std::vector<Expression>& formulas, const PlanNode& node,
                     size_t first = 0) {
  Names parts;
  for (const Expression& one : formulas)
    parts.push_back(Named(one, node.output.schema[first++].name));
  return Join(parts);
}

bool Updates(const Plan& plan) { return plan->output.change_mode != ChangeMode::kInsertOnly; }

Names DescribeAggregate(const AggregateStep& aggregate, const PlanNode& node) {
  const bool has_keys = !aggregate.keys.empty();
  Names lines{has_keys ? "Group by " + NamedAll(aggregate.keys, node) : "Aggregate all rows"};
  if (!aggregate.aggregates.empty()) {
    lines.push_back("gives: " + NamedAll(aggregate.aggregates, node, aggregate.keys.size()));
  }
  std::string state = has_keys ? "state: one entry for each group" : "state: one entry";
  for (const Expression& named : aggregate.aggregates) {
    const Call& call = *As<Call>(named);
    const bool is_extreme = call.function == Function::kMin || call.function == Function::kMax;
    if (is_extreme ? Updates(node.input) : call.distinct) {
      state += fmt::format("; each value for {}", named.ToString());
    }
  }
  lines.push_back(state);
  return lines;
}

Names DescribeJoin(const JoinStep& join) {
  constexpr std::array kTypes{"Inner", "Left", "Right", "Full", "Semi", "Anti"};
  Names conditions;
  for (const JoinStep::Key& key : join.keys) {
    conditions.push_back(key.is_shared ? key.left.ToString()
                                       : key.left.ToString() + " = " + key.right.ToString());
  }
  if (join.condition) conditions.push_back(join.condition->ToString());
  return {conditions.empty() && join.type == JoinType::kInner
              ? "Cross join"
              : fmt::format("{} join on {}", kTypes.at(static_cast<size_t>(join.type)),
                            conditions.empty() ? "TRUE" : Join(conditions, " AND ")),
          fmt::format("state: each left row ({}) and each right row ({})", Join(join.left_columns),
                      Join(join.right_columns))};
}

Names DescribeDeduplicate(const DeduplicateStep& deduplicate, const PlanNode& node) {
  Names order;
  for (const SortKey& key : deduplicate.order) {
    order.push_back(key.value.ToString() + (key.descending ? " DESC" : ""));
  }
  order.emplace_back(deduplicate.prefers_later ? "latest arrival" : "earliest arrival");
  return {fmt::format("Keep one row of each ({}) by {}", Join(deduplicate.key), Join(order)),
          Updates(node.input) ? "state: each live row" : "state: one entry for each key"};
}

Names DescribeStep(const PlanNode& node) {
  return std::visit(
      Overloaded{
          [](const ReadStep& read) { return read.source->Describe(read.request); },
          [](const FilterStep& filter) { return Names{"Filter " + filter.predicate.ToString()}; },
          [](const LimitStep& limit) { return Names{fmt::format("Limit {}", limit.count)}; },
          [](const LookupStep& lookup) { return DescribeLookup(lookup); },
          [](const FirstChangesStep& first) {
            return Names{fmt::format("End after {} changes", first.count)};
          },
          [](const FunctionStep& call) {
            Names lines{fmt::format("{}({})", call.name, Join(call.arguments))};
            if (!call.results.empty()) lines.push_back("gives: " + Join(NamesOf(call.results)));
            if (call.remembers) lines.emplace_back("state: what it gave for each live row");
            return lines;
          },
          [&](const AggregateStep& aggregate) { return DescribeAggregate(aggregate, node); },
          [](const JoinStep& join) { return DescribeJoin(join); },
          [](UnionStep) { return Names{"Union all"}; },
          [&](const DeduplicateStep& step) { return DescribeDeduplicate(step, node); },
          [](DropStraysStep) {
            return Names{"Drop retractions of rows never seen", "state: a hash of each live row"};
          },
          [](NormalizeStep) { return Names{"Add before-images", "state: each key's row"}; },
          [](const RekeyStep& rekey) {
            return Names{fmt::format("Keep the last row of each ({})", Join(rekey.key)),
                         "state: each live row"};
          },
          [&](const ProjectStep& project) {
            return Names{"Select " + NamedAll(project.columns, node)};
          },
      },
      node.step);
}

/// A step that several others read is numbered, and shown whole only once.
class Printer {
 public:
  explicit Printer(std::span<const Plan> plans) : readers_(CountReaders(plans)) {}

  std::string Print(const Plan& plan, const std::string& indent) {
    if (!plan) return "";
    Names lines = DescribeStep(*plan);
    lines.front() += fmt::format("  [{}]", DescribeOutput(plan->output));
    if (readers_.at(plan.get()) > 1) {
      const auto [known, is_new] = numbers_.try_emplace(plan.get(), numbers_.size() + 1);
      if (!is_new) return fmt::format("{}The rows of #{}\n", indent, known->second);
      lines.front() += fmt::format("  #{}", known->second);
    }
    std::string text = fmt::format("{}{}\n", indent, Join(lines, "\n  " + indent));
    text += Print(plan->input, indent + "  ");
    return text + Print(plan->right, indent + "  ");
  }

 private:
  std::map<const PlanNode*, int> readers_;
  std::map<const PlanNode*, size_t> numbers_;
};

}  // namespace

std::string Explain(const JobConfig& config, std::span<const Plan> plans,
                    std::span<const std::shared_ptr<const Sink>> sinks) {
  std::string text = config.name.empty() ? "" : fmt::format("Job {}\n", config.name);
  Printer printer(plans);
  for (size_t i = 0; i < plans.size(); ++i) {
    if (!sinks.empty()) text += fmt::format("Write {}\n", Join(sinks[i]->Describe(), "\n  "));
    text += printer.Print(plans[i], sinks.empty() ? "" : "  ");
  }
  if (!config.skipped.empty()) text += fmt::format("Skipped settings: {}\n", Join(config.skipped));
  return text;
}

std::string Headline(const PlanNode& node) { return DescribeStep(node).front(); }

}  // namespace tailrace
