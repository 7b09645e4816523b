#include "plan/plan.h"

#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "plan/stateful_properties.h"

namespace tailrace {
namespace {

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

// The job's time zone is not known yet, and does not bear on what is valid.
Expression Checked(const Expression& expression, const Schema& schema) {
  return Resolve(expression, schema, TimeZone());
}

StreamProperties Derive(const ReadStep& read, const StreamProperties& /*none*/) {
  StreamProperties output = read.source->properties();
  output.schema = read.request.columns;
  output.key = ContainsAll(NamesOf(output.schema), read.key) ? read.key : Names();
  return output;
}

StreamProperties Derive(const FilterStep& filter, const StreamProperties& input) {
  CheckIsCondition(Checked(filter.predicate, input.schema), input.schema);
  return input;
}

StreamProperties Derive(const ProjectStep& project, const StreamProperties& input) {
  StreamProperties output{.schema = {},
                          .change_mode = input.change_mode,
                          .bounded = input.bounded,
                          .starts_mid_history = input.starts_mid_history};
  for (const Expression& column : project.columns) {
    const std::string name = OutputName(column, output.schema.size());
    output.schema.push_back({name, ResultType(Checked(column, input.schema), input.schema)});
    if (ReadsAny(column, input.event_columns)) output.event_columns.push_back(name);
    if (ReadsAny(column, input.blank_columns)) output.blank_columns.push_back(name);
  }
  CheckNames(output.schema);
  output.key = ProjectKey(input.key, project.columns, output.schema);
  return output;
}

StreamProperties Derive(const LimitStep& limit, const StreamProperties& input) {
  if (limit.count < 0) Fail(ErrorKind::kInvalidArgument, "A limit cannot be negative.");
  return {.schema = input.schema, .key = input.key};
}

StreamProperties Derive(const FirstChangesStep& /*step*/, StreamProperties input) {
  input.bounded = true;
  return input;
}

StreamProperties Derive(const FunctionStep& call, StreamProperties input) {
  const bool blanks = input.change_mode != ChangeMode::kInsertOnly && !call.remembers &&
                      !(call.is_pure && RetractionsHold(input, call.arguments));
  for (const Field& result : call.results) {
    input.schema.push_back(result);
    if (blanks) input.blank_columns.push_back(result.name);
  }
  CheckNames(input.schema);
  return input;
}

/// An input row's matches differ in the part of the table's key that the lookup leaves open.
Names JoinedKey(const LookupStep& lookup, Names key) {
  if (key.empty() || lookup.is_unique()) return key;
  Names open = lookup.table_key;
  std::erase_if(open, [&](const auto& name) { return Contains(lookup.view.request.key, name); });
  open = ProjectKey(open, lookup.view.columns, lookup.view.schema);
  if (open.empty()) return {};
  key.insert(key.end(), open.begin(), open.end());
  return key;
}

StreamProperties Derive(const LookupStep& lookup, const StreamProperties& input) {
  StreamProperties output = input;
  for (const auto& [name, type] : lookup.view.schema) {
    output.schema.push_back({name, lookup.type == JoinType::kLeft ? type.Nullable() : type});
    if (!lookup.remembers) output.blank_columns.push_back(name);
  }
  if (lookup.condition) CheckIsCondition(Checked(*lookup.condition, output.schema), output.schema);
  output.key = JoinedKey(lookup, input.key);
  // An upsert could not remove the matches that its row no longer has.
  if (input.change_mode == ChangeMode::kUpsert && !lookup.is_unique()) {
    output.change_mode = ChangeMode::kRetract;
  }
  return output;
}

StreamProperties Derive(const NormalizeStep& normalize, StreamProperties input) {
  input.change_mode = ChangeMode::kRetract;
  if (normalize.drops_strays) {
    input.starts_mid_history = false;
    input.event_columns.clear();
  }
  return input;
}

StreamProperties Derive(const DropStraysStep& /*step*/, StreamProperties input) {
  input.starts_mid_history = false;
  return input;
}

StreamProperties Derive(const RekeyStep& rekey, StreamProperties input) {
  input.change_mode = ChangeMode::kUpsert;
  input.key = rekey.key;
  return input;
}

}  // namespace

Plan Extend(Plan input, Step step, Plan right) {
  const StreamProperties none;
  const auto derive = [&](const auto& one) {
    if constexpr (requires { Derive(one, none); }) {
      return Derive(one, input ? input->output : none);
    } else {
      return Derive(one, input->output, right->output);
    }
  };
  StreamProperties output = std::visit(derive, step);
  return std::make_shared<PlanNode>(
      PlanNode{std::move(step), std::move(input), std::move(right), std::move(output)});
}

Plan KeepColumns(Plan plan, const Names& names) {
  if (NamesOf(plan->output.schema) == names) return plan;
  ProjectStep project;
  for (const std::string& name : names) project.columns.push_back(Col(name));
  return Extend(std::move(plan), std::move(project));
}

Plan PlanRead(std::shared_ptr<const Source> source) {
  const StreamProperties& whole = source->properties();
  return Extend(nullptr, ReadStep{std::move(source), {whole.schema}, whole.key});
}

const ReadStep& ReadOf(const Plan& plan) {
  return plan->input ? ReadOf(plan->input) : std::get<ReadStep>(plan->step);
}

bool RetractionsHold(const StreamProperties& stream, const Names& columns) {
  return std::ranges::all_of(columns, [&](const std::string& name) {
    return !Contains(stream.blank_columns, name) &&
           (stream.change_mode != ChangeMode::kUpsert || Contains(stream.key, name));
  });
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
