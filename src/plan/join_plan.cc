#include "plan/join_plan.h"

#include <utility>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "plan/formulas.h"
#include "plan/function_plan.h"
#include "tailrace/functions.h"

namespace tailrace {
namespace {

/// The plan with its columns under these names, and of these types.
Plan Conform(Plan plan, const Schema& wanted) {
  const Schema& given = plan->output.schema;
  ProjectStep project;
  bool differs = false;
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& [name, type] = wanted[i];
    const bool casts = type.Nullable() != given[i].type.Nullable();
    differs |= casts || name != given[i].name;
    const Expression column = Col(given[i].name);
    project.columns.push_back((casts ? CastTo(column, type) : column).Alias(name));
  }
  return differs ? Extend(std::move(plan), std::move(project)) : plan;
}

/// True if two values that `=` tells apart may be one in their common type.
bool Blurs(const DataType& common, const DataType& left, const DataType& right) {
  if (common.id() == DataType::Id::kFloat32) return left != right;
  const auto is_rounded = [&](const DataType& type) {
    return type.id() == DataType::Id::kDecimal && type.scale() > common.scale();
  };
  return common.id() == DataType::Id::kDecimal && (is_rounded(left) || is_rounded(right));
}

class JoinPlanner {
 public:
  JoinPlanner(Plan left, Plan right, const JoinOptions& join)
      : left_(std::move(left)), right_(std::move(right)), step_{join.how} {
    for (const std::string& name : Columns(left_)) result_.columns.push_back(Col(name));
    const Names shown = Columns(right_);
    RenameClashes(join);
    const Names renamed = Columns(right_);
    left_names_ = Columns(left_);
    right_names_ = renamed;

    for (const JoinKey& key : join.by) {
      const size_t position = std::ranges::find(shown, key.right) - shown.begin();
      AddKey(key.left, Col(renamed[position]), IsShared(key));
    }
    if (join.condition) AddCondition(*join.condition);
    for (size_t i = 0; i < shown.size() && step_.gives_pairs(); ++i) {
      if (shown[i] == renamed[i]) result_.columns.push_back(Col(shown[i]));
    }
  }

  Plan Build() && {
    step_.left_columns = Columns(left_);
    step_.right_columns = Columns(right_);
    if (!conditions_.empty()) step_.condition = MakeCall(Function::kAnd, conditions_);
    Plan joined = Extend(left_, step_, right_);
    for (const Expression& late : filters_) joined = FilterWithUserCalls(joined, late);
    const bool is_whole = result_.columns.size() == joined->output.schema.size();
    return is_whole ? joined : Extend(std::move(joined), std::move(result_));
  }

 private:
  static Names Columns(const Plan& plan) { return NamesOf(plan->output.schema); }

  static bool IsShared(const JoinKey& key) {
    const auto* column = As<ColumnRef>(key.left);
    return column != nullptr && column->name == key.right;
  }

  /// A right column that does not show in the result may have the name of a left one.
  void RenameClashes(const JoinOptions& join) {
    Schema schema = right_->output.schema;
    for (const JoinKey& key : join.by) IndexOf(schema, key.right);
    const Names left = Columns(left_);
    Names taken = left;
    std::ranges::copy(NamesOf(schema), std::back_inserter(taken));
    for (Field& field : schema) {
      if (!Contains(left, field.name)) continue;
      const bool is_key = std::ranges::any_of(
          join.by, [&](const JoinKey& key) { return IsShared(key) && key.right == field.name; });
      const bool is_ambiguous = join.condition && ReadsAny(*join.condition, {field.name});
      if (!is_key && (step_.gives_pairs() || is_ambiguous)) {
        Fail(ErrorKind::kInvalidArgument,
             "Both sides of the join have a column '{}'. Rename one of them first, with rename().",
             field.name);
      }
      field.name = taken.emplace_back(UnusedName(field.name, taken));
    }
    right_ = Conform(right_, schema);
  }

  /// Extends one side with the user calls in `value`, which may read only that side.
  static Expression Computed(Plan& side, const Expression& value) {
    auto [called, lifted] = LiftUserCalls(side, {value});
    side = std::move(called);
    return lifted.front();
  }

  static void CheckIsRepeatable(const Expression& expression) {
    if (IsDeterministic(expression)) return;
    Fail(ErrorKind::kInvalidArgument,
         "join() cannot match rows by {}, whose value changes with time. Compute it first, with "
         "with_column().",
         expression.ToString());
  }

  void AddKey(const Expression& left, const Expression& right, bool is_shared = false) {
    JoinStep::Key key{Computed(left_, left), Computed(right_, right), DataType::Null(), is_shared};
    CheckIsRepeatable(key.left);
    const auto type_of = [](const Expression& value, const Plan& side) {
      const Schema& schema = side->output.schema;
      return ResultType(Resolve(value, schema, TimeZone()), schema).Nullable();
    };
    const DataType left_type = type_of(key.left, left_);
    const DataType right_type = type_of(key.right, right_);
    const std::optional<DataType> common = CommonType(left_type, right_type);
    if (!common || (left_type != right_type && !AreComparable(left_type, right_type))) {
      Fail(ErrorKind::kInvalidType,
           "Cannot join {}, which is {}, with {}, which is {}. Make them alike with cast().",
           left.ToString(), left_type.ToString(), (is_shared ? left : right).ToString(),
           right_type.ToString());
    }
    key.type = *common;
    if (Blurs(key.type, left_type, right_type)) {
      conditions_.push_back(MakeCall(Function::kEqual, {key.left, key.right}));
    }
    if (is_shared && step_.keeps_unmatched_right()) {
      const std::string& name = As<ColumnRef>(left)->name;
      const Expression either = step_.type == JoinType::kFull ? fn::Coalesce({left, right}) : right;
      result_.columns[IndexOf(left_->output.schema, name)] = either.Alias(name);
    }
    step_.keys.push_back(std::move(key));
  }

  static bool ReadsOnly(const Expression& expression, const Names& side) {
    const Names read = ColumnsOf(expression);
    return !read.empty() && ContainsAll(side, read);
  }

  bool TakeAsKey(const Expression& left, const Expression& right) {
    if (!ReadsOnly(left, left_names_) || !ReadsOnly(right, right_names_)) return false;
    CheckIsRepeatable(right);
    AddKey(left, right);
    return true;
  }

  void AddCondition(const Expression& condition) {
    Schema both = left_->output.schema;
    std::ranges::copy(right_->output.schema, std::back_inserter(both));
    for (const std::string& name : ColumnsOf(condition)) IndexOf(both, name);
    for (const Expression& part : Conjuncts(condition)) {
      if (const auto* call = As<Call>(part); call && call->function == Function::kEqual) {
        const std::vector<Expression>& sides = call->arguments;
        if (TakeAsKey(sides[0], sides[1]) || TakeAsKey(sides[1], sides[0])) continue;
      }
      if (!HasUserCall(part)) {
        CheckIsRepeatable(part);
        if (!TakeAsFilter(part, both)) conditions_.push_back(part);
      } else if (step_.type == JoinType::kInner) {
        filters_.push_back(part);
      } else {
        Fail(ErrorKind::kUnsupported,
             "Only an inner join can call a function in its condition, outside a key. Compute "
             "{} first, with with_column().",
             part.ToString());
      }
    }
  }

  /// A row that cannot match need not be kept, unless it shows all the same.
  bool TakeAsFilter(const Expression& part, const Schema& both) {
    const bool is_left = ReadsOnly(part, left_names_) && !step_.keeps_unmatched_left();
    const bool is_right = ReadsOnly(part, right_names_) && !step_.keeps_unmatched_right();
    if ((!is_left && !is_right) || CanFail(Resolve(part, both, TimeZone()), both)) return false;
    Plan& side = is_left ? left_ : right_;
    side = Extend(side, FilterStep{part});
    return true;
  }

  Plan left_;
  Plan right_;
  Names left_names_;
  Names right_names_;
  JoinStep step_;
  std::vector<Expression> conditions_;
  std::vector<Expression> filters_;
  ProjectStep result_;
};

}  // namespace

Plan PlanJoin(Plan left, Plan right, const JoinOptions& join) {
  return JoinPlanner(std::move(left), std::move(right), join).Build();
}

Plan PlanUnion(Plan left, Plan right) {
  Schema schema = left->output.schema;
  const Schema& other = right->output.schema;
  if (schema.size() != other.size()) {
    Fail(ErrorKind::kInvalidArgument,
         "union_all() matches columns by position, and got ({}) and ({}). Select the same number.",
         Join(NamesOf(schema)), Join(NamesOf(other)));
  }
  for (size_t i = 0; i < schema.size(); ++i) {
    auto& [name, type] = schema[i];
    const std::optional<DataType> common = CommonType(type, other[i].type);
    if (!common) {
      Fail(ErrorKind::kInvalidType,
           "union_all() matches columns by position, so '{}', which is {}, meets '{}', which is "
           "{}. Reorder them with select(), or use cast().",
           name, type.Nullable().ToString(), other[i].name, other[i].type.Nullable().ToString());
    }
    type = *common;
  }
  return Extend(Conform(std::move(left), schema), UnionStep{}, Conform(std::move(right), schema));
}

}  // namespace tailrace
