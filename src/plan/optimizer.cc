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
};

class PushDown {
 public:
  explicit PushDown(const TimeZone& zone) : zone_(zone) {}

  Plan Rewrite(const Plan& plan, Demand demand) const {
    return std::visit([&](const auto& step) { return Rewrite(step, *plan, std::move(demand)); },
                      plan->step);
  }

 private:
  static Plan Rewrite(const ReadStep& read, const PlanNode& node, Demand demand) {
    ReadRequest request{node.output.schema, std::move(demand.filters), demand.limit, demand.peek};
    std::erase_if(request.columns,
                  [&](const Field& field) { return !Contains(demand.columns, field.name); });
    return PlanRead(read.source, std::move(request));
  }

  Plan Rewrite(const FilterStep& filter, const PlanNode& node, Demand demand) const {
    Expression predicate = Resolve(filter.predicate, node.output.schema, zone_);
    CollectColumns(predicate, demand.columns);
    for (Expression& conjunct : Conjuncts(predicate)) demand.filters.push_back(std::move(conjunct));
    return PlanFilter(Rewrite(node.input, std::move(demand)), std::move(predicate));
  }

  Plan Rewrite(const ProjectStep& project, const PlanNode& node, const Demand& demand) const {
    Demand below{.columns = {}, .limit = demand.limit, .peek = demand.peek};
    Names names;
    std::vector<Expression> columns;
    for (size_t i = 0; i < project.columns.size(); ++i) {
      const std::string& name = node.output.schema[i].name;
      if (!Contains(demand.columns, name)) continue;
      names.push_back(name);
      columns.push_back(Resolve(project.columns[i], node.input->output.schema, zone_).Alias(name));
      CollectColumns(columns.back(), below.columns);
    }
    for (const Expression& filter : demand.filters) {
      below.filters.push_back(Substitute(filter, names, columns));
    }
    return PlanProject(Rewrite(node.input, std::move(below)), std::move(columns));
  }

  Plan Rewrite(const LimitStep& limit, const PlanNode& node, const Demand& demand) const {
    const StreamProperties& input = node.input->output;
    // Later filters stop here: they must not change which rows are counted.
    Demand below{.columns = demand.columns, .peek = true};
    for (const std::string& name : RowIdentity(input)) CollectColumns(Col(name), below.columns);
    if (input.bounded && input.change_mode == ChangeMode::kInsertOnly) below.limit = limit.count;
    return PlanLimit(Rewrite(node.input, std::move(below)), limit.count);
  }

  const TimeZone& zone_;
};

}  // namespace

Plan Optimize(const Plan& plan, const JobConfig& config, bool peek) {
  if (config.batch_mode && !plan->output.bounded) {
    Fail(ErrorKind::kInvalidArgument,
         "execution.runtime-mode is batch, but this frame is an endless change stream. Read it "
         "with binlog=False, or set the mode to streaming.");
  }
  RowIdentity(plan->output);
  return PushDown(config.time_zone)
      .Rewrite(plan, {.columns = NamesOf(plan->output.schema), .peek = peek});
}

}  // namespace tailrace
