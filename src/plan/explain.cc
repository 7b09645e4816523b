#include "plan/explain.h"

#include <fmt/format.h>

#include <array>

#include "core/overloaded.h"
#include "core/schema.h"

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
          [](NormalizeStep) { return Names{"Add before-images", "state: each key's row"}; },
          [](const RekeyStep& rekey) {
            return Names{fmt::format("Keep the last row of each ({})", Join(rekey.key)),
                         "state: each live row"};
          },
          [&](const ProjectStep& project) {
            Names columns = NamesOf(node.output.schema);
            for (size_t i = 0; i < columns.size(); ++i) {
              const std::string formula = project.columns[i].ToString();
              if (formula != columns[i]) columns[i] = fmt::format("{} AS {}", formula, columns[i]);
            }
            return Names{"Select " + Join(columns)};
          },
      },
      node.step);
}

}  // namespace

std::string Explain(const Plan& plan, const Sink& sink) {
  return fmt::format("Write {}\n{}", Join(sink.Describe(), "\n  "), Explain(plan, "  "));
}

std::string Explain(const Plan& plan, std::string indent) {
  std::string text;
  for (const PlanNode* node = plan.get(); node != nullptr; node = node->input.get()) {
    Names lines = DescribeStep(*node);
    lines.front() += fmt::format("  [{}]", DescribeOutput(node->output));
    text += fmt::format("{}{}\n", indent, Join(lines, "\n  " + indent));
    indent += "  ";
  }
  return text;
}

}  // namespace tailrace
