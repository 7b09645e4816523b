#include "plan/plan.h"

#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

Plan Share(PlanNode node) { return std::make_shared<PlanNode>(std::move(node)); }

std::string OutputName(const Expression& column, size_t position) {
  if (const auto& alias = column.node().alias) return *alias;
  if (const auto* reference = As<ColumnRef>(column)) return reference->name;
  return fmt::format("_c{}", position);  // As Flink names it.
}

/// The key under its new names, or nothing if a part of it is not passed on.
Names ProjectKey(const Names& key, const std::vector<Expression>& columns, const Schema& output) {
  Names projected;
  for (const std::string& name : key) {
    const auto found = std::ranges::find_if(columns, [&](const Expression& column) {
      const auto* reference = As<ColumnRef>(column);
      return reference != nullptr && reference->name == name;
    });
    if (found == columns.end()) return {};
    projected.push_back(output[found - columns.begin()].name);
  }
  return projected;
}

bool ReadsAny(const Expression& expression, const Names& columns) {
  Names read;
  CollectColumns(expression, read);
  return std::ranges::find_first_of(read, columns) != read.end();
}

}  // namespace

Plan PlanRead(std::shared_ptr<const Source> source) {
  ReadRequest everything{source->properties().schema};
  return PlanRead(std::move(source), std::move(everything));
}

Plan PlanRead(std::shared_ptr<const Source> source, ReadRequest request) {
  StreamProperties output = source->properties();
  output.schema = request.columns;
  if (!ContainsAll(NamesOf(output.schema), output.key)) output.key.clear();
  return Share({ReadStep{std::move(source), std::move(request)}, nullptr, std::move(output)});
}

Plan PlanFilter(Plan input, Expression predicate) {
  StreamProperties output = input->output;
  // The job's time zone is not known yet, and does not bear on what is valid.
  CheckIsCondition(Resolve(predicate, output.schema, TimeZone()), output.schema);
  return Share({FilterStep{std::move(predicate)}, std::move(input), std::move(output)});
}

Plan PlanProject(Plan input, std::vector<Expression> columns) {
  const StreamProperties& before = input->output;
  StreamProperties output{
      .schema = {}, .change_mode = before.change_mode, .bounded = before.bounded};
  for (const Expression& column : columns) {
    const std::string name = OutputName(column, output.schema.size());
    output.schema.push_back(
        {name, ResultType(Resolve(column, before.schema, TimeZone()), before.schema)});
    if (ReadsAny(column, before.event_columns)) output.event_columns.push_back(name);
  }
  CheckNames(output.schema);
  output.key = ProjectKey(before.key, columns, output.schema);
  return Share({ProjectStep{std::move(columns)}, std::move(input), std::move(output)});
}

Plan PlanLimit(Plan input, int64_t count) {
  if (count < 0) Fail(ErrorKind::kInvalidArgument, "A limit cannot be negative.");
  StreamProperties output{.schema = input->output.schema, .key = input->output.key};
  return Share({LimitStep{count}, std::move(input), std::move(output)});
}

const ReadStep& ReadOf(const Plan& plan) {
  return plan->input ? ReadOf(plan->input) : std::get<ReadStep>(plan->step);
}

Names RowIdentity(const StreamProperties& stream) {
  switch (stream.change_mode) {
    case ChangeMode::kInsertOnly:
      return {};
    case ChangeMode::kRetract: {
      Names columns = NamesOf(stream.schema);
      std::erase_if(columns,
                    [&](const auto& name) { return Contains(stream.event_columns, name); });
      return columns;
    }
    default:
      if (stream.key.empty()) {
        Fail(ErrorKind::kInvalidArgument,
             "This UPSERT stream has lost its primary key in select() or columns=, so its updates "
             "and deletes would not say which row they mean. Keep the key's columns, or use "
             "binlog_change_log_mode='ALL'.");
      }
      return stream.key;
  }
}

}  // namespace tailrace
