#include "plan/lookup_plan.h"

#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

Expression OverTable(const Expression& expression, const DimensionView& view) {
  return Substitute(expression, NamesOf(view.schema), view.columns);
}

void AddFilter(const Expression& predicate, DimensionView& view) {
  std::ranges::copy(Conjuncts(OverTable(predicate, view)),
                    std::back_inserter(view.request.filters));
}

DimensionView ViewOf(const PlanNode& node) {
  DimensionView view = node.input ? ViewOf(*node.input) : DimensionView();
  if (const auto* read = std::get_if<ReadStep>(&node.step)) {
    view.table = read->source->AsLookupTable();
    view.request.columns = node.output.schema;
    for (const Field& field : node.output.schema) view.columns.push_back(Col(field.name));
  } else if (const auto* filter = std::get_if<FilterStep>(&node.step)) {
    AddFilter(filter->predicate, view);
  } else if (const auto* project = std::get_if<ProjectStep>(&node.step)) {
    std::vector<Expression> columns;
    for (const Expression& column : project->columns) columns.push_back(OverTable(column, view));
    view.columns = std::move(columns);
  } else {
    view.table = nullptr;
  }
  if (!view.table) {
    Fail(ErrorKind::kInvalidArgument,
         "The dimension of a lookup join must be a table that can be searched by key, with no "
         "other steps than filter(), select() and rename().");
  }
  view.schema = node.output.schema;
  return view;
}

class LookupPlanner {
 public:
  LookupPlanner(const Schema& input, const Plan& dimension, JoinType type)
      : input_(input),
        step_{ViewOf(*dimension), ReadOf(dimension).source, ReadOf(dimension).key, type} {}

  LookupStep Build(const JoinOptions& join) && {
    Names shared;
    for (const auto& [left, right] : join.by) {
      AddKey(left, right);
      const auto* column = As<ColumnRef>(left);
      if (column != nullptr && column->name == right) shared.push_back(right);
    }
    DropColumns(shared);
    if (join.condition) AddCondition(*join.condition);
    if (step_.probes.empty()) {
      Fail(ErrorKind::kInvalidArgument,
           "A lookup join needs a key: an equality with a column of the dimension, which is not "
           "under an OR.");
    }
    return std::move(step_);
  }

 private:
  /// Null if the view computes it.
  const ColumnRef* TableColumn(const std::string& name) const {
    return As<ColumnRef>(step_.view.columns[IndexOf(step_.view.schema, name)]);
  }

  void AddKey(const Expression& probe, const std::string& name) {
    const ColumnRef* const column = TableColumn(name);
    Names& key = step_.view.request.key;
    if (column == nullptr || Contains(key, column->name)) {
      Fail(ErrorKind::kInvalidArgument,
           "The key '{}' must be a column of the dimension's table, and be named only once.", name);
    }
    const DataType type = FieldOf(step_.view.schema, name).type;
    const DataType probe_type = ResultType(ResolveBeside(probe, type, input_, TimeZone()), input_);
    const bool mixes_dates =
        FamilyOf(type) != FamilyOf(probe_type) &&
        (type.id() == DataType::Id::kDate || probe_type.id() == DataType::Id::kDate);
    if (!AreComparable(probe_type, type) || mixes_dates || type.id() == DataType::Id::kNull) {
      Fail(ErrorKind::kInvalidType,
           "Cannot look up {}, which is {}, in '{}', which is {}. Declare the two alike.",
           probe.ToString(), probe_type.Nullable().ToString(), name, type.Nullable().ToString());
    }
    key.push_back(column->name);
    step_.probes.push_back(probe);
  }

  void DropColumns(const Names& shared) {
    DimensionView& view = step_.view;
    for (size_t i = view.schema.size(); i-- > 0;) {
      const std::string& name = view.schema[i].name;
      if (Contains(shared, name)) {
        view.schema.erase(view.schema.begin() + static_cast<ptrdiff_t>(i));
        view.columns.erase(view.columns.begin() + static_cast<ptrdiff_t>(i));
      } else if (Contains(NamesOf(input_), name)) {
        Fail(ErrorKind::kInvalidArgument,
             "Both sides of the join have a column '{}'. Rename one of them first, with rename().",
             name);
      }
    }
  }

  bool TakeAsKey(const Expression& probe, const Expression& other) {
    const Names right = NamesOf(step_.view.schema);
    const auto* named = As<ColumnRef>(other);
    if (named == nullptr || !Contains(right, named->name) || ReadsAny(probe, right)) return false;
    const ColumnRef* const column = TableColumn(named->name);
    if (column == nullptr || Contains(step_.view.request.key, column->name)) return false;
    AddKey(probe, named->name);
    return true;
  }

  void AddCondition(const Expression& condition) {
    Schema both = input_;
    both.insert(both.end(), step_.view.schema.begin(), step_.view.schema.end());
    CheckIsCondition(Resolve(condition, both, TimeZone()), both);
    std::vector<Expression> rest;
    for (const Expression& part : Conjuncts(condition)) {
      if (const auto* call = As<Call>(part); call && call->function == Function::kEqual) {
        const std::vector<Expression>& sides = call->arguments;
        if (TakeAsKey(sides[0], sides[1]) || TakeAsKey(sides[1], sides[0])) continue;
      }
      ReadsAny(part, NamesOf(input_)) ? rest.push_back(part) : AddFilter(part, step_.view);
    }
    if (!rest.empty()) step_.condition = MakeCall(Function::kAnd, std::move(rest));
  }

  const Schema& input_;
  LookupStep step_;
};

}  // namespace

Plan PlanLookup(Plan input, const Plan& dimension, const JoinOptions& join) {
  if (join.how != JoinType::kInner && join.how != JoinType::kLeft) {
    Fail(ErrorKind::kInvalidArgument, "A lookup join is an inner or a left join.");
  }
  LookupStep step = LookupPlanner(input->output.schema, dimension, join.how).Build(join);
  return Extend(std::move(input), std::move(step));
}

}  // namespace tailrace
