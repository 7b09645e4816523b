#include "plan/explain.h"

#include <fmt/format.h>

#include "core/overloaded.h"
#include "core/schema.h"

namespace tailrace {
namespace {

std::string DescribeOutput(const StreamProperties& output) {
  if (output.change_mode == ChangeMode::kInsertOnly) return output.bounded ? "bounded" : "+I";
  if (output.change_mode == ChangeMode::kRetract) return "+I -U +U -D";
  return output.key.empty() ? "+I +U -D" : fmt::format("+I +U -D by {}", Join(output.key));
}

Names DescribeStep(const PlanNode& node) {
  return std::visit(
      Overloaded{
          [](const ReadStep& read) { return read.source->Describe(read.request); },
          [](const FilterStep& filter) { return Names{"Filter " + filter.predicate.ToString()}; },
          [](const LimitStep& limit) { return Names{fmt::format("Limit {}", limit.count)}; },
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

std::string Explain(const Plan& plan) {
  std::string text;
  std::string indent;
  for (const PlanNode* node = plan.get(); node != nullptr; node = node->input.get()) {
    Names lines = DescribeStep(*node);
    lines.front() += fmt::format("  [{}]", DescribeOutput(node->output));
    text += fmt::format("{}{}\n", indent, Join(lines, "\n  " + indent));
    indent += "  ";
  }
  return text;
}

}  // namespace tailrace
