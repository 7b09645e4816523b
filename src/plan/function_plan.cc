#include "plan/function_plan.h"

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "plan/formulas.h"

namespace tailrace {
namespace {

/// Adds the `results` as its last columns, under names that no other column has.
Plan ExtendWithCall(const Plan& input, const UserFunction& function, const Names& arguments,
                    const Schema& results) {
  FunctionStep step{.name = function.name,
                    .arguments = arguments,
                    .is_pure = function.determinism == Determinism::kPure};
  Schema taken = input->output.schema;
  for (const auto& [name, type] : results) {
    taken.push_back({UnusedName(name, NamesOf(taken)), type});
    step.results.push_back(taken.back());
  }
  Schema given;
  for (const std::string& name : arguments) given.push_back(FieldOf(taken, name));
  step.open = std::bind_front(function.open, std::move(given), results);
  return Extend(input, std::move(step));
}

class Lifter {
 public:
  explicit Lifter(Plan input) : plan_(std::move(input)), given_(plan_->output.schema) {}

  const Plan& plan() const { return plan_; }

  /// The expression over the columns of `plan()`, which grows by the calls that are new.
  Expression Lift(const Expression& expression) {
    // Here, so that no name is taken for a column that was added, or is told of one.
    for (const std::string& name : ColumnsOf(expression)) IndexOf(given_, name);
    return Replace(expression, [&](const Expression& part) -> std::optional<Expression> {
      const auto* call = As<Call>(part);
      if (call == nullptr || call->function != Function::kUser) return std::nullopt;
      return Col(ColumnFor(part));
    });
  }

  void Filter(const std::vector<Expression>& conjuncts) {
    if (!conjuncts.empty()) plan_ = Extend(plan_, FilterStep{MakeCall(Function::kAnd, conjuncts)});
  }

 private:
  std::string ColumnFor(const Expression& value) {
    if (const auto* column = As<ColumnRef>(value)) return column->name;
    for (const auto& [known, name] : computed_) {
      if (AreSame(known, value)) return name;
    }
    const auto* call = As<Call>(value);
    call != nullptr && call->function == Function::kUser ? AddCall(*call) : AddFormula(value);
    return computed_.emplace_back(value, plan_->output.schema.back().name).second;
  }

  void AddCall(const Call& call) {
    Names arguments;
    for (const Expression& argument : call.arguments) arguments.push_back(ColumnFor(argument));
    const UserFunction& function = *call.callee;
    const std::string name = fmt::format("{}({})", function.name, Join(arguments));
    plan_ = ExtendWithCall(plan_, function, arguments, {{name, function.result}});
  }

  void AddFormula(const Expression& formula) {
    const Expression lifted = Lift(formula);
    const Names names = NamesOf(plan_->output.schema);
    ProjectStep project;
    for (const std::string& name : names) project.columns.push_back(Col(name));
    project.columns.push_back(lifted.Alias(UnusedName(lifted.ToString(), names)));
    plan_ = Extend(plan_, std::move(project));
  }

  Plan plan_;
  Schema given_;
  std::vector<std::pair<Expression, std::string>> computed_;
};

}  // namespace

std::pair<Plan, std::vector<Expression>> LiftUserCalls(Plan input,
                                                       std::vector<Expression> expressions) {
  Lifter lifter(std::move(input));
  for (size_t i = 0; i < expressions.size(); ++i) {
    if (!HasUserCall(expressions[i])) continue;
    std::string name = expressions[i].node().alias.value_or(fmt::format("_c{}", i));
    expressions[i] = lifter.Lift(expressions[i]).Alias(std::move(name));
  }
  return {lifter.plan(), std::move(expressions)};
}

Plan FilterWithUserCalls(const Plan& input, const Expression& predicate) {
  if (!HasUserCall(predicate)) return Extend(input, FilterStep{predicate});
  Lifter lifter(input);
  std::vector<Expression> pending;
  for (const Expression& conjunct : Conjuncts(predicate)) {
    if (HasUserCall(conjunct)) lifter.Filter(std::exchange(pending, {}));
    pending.push_back(lifter.Lift(conjunct));
  }
  lifter.Filter(pending);
  return KeepColumns(lifter.plan(), NamesOf(input->output.schema));
}

Plan MapWithUserFunction(const Plan& input, const UserFunction& function) {
  if (function.result.id() != DataType::Id::kStruct || function.result.children().empty()) {
    Fail(ErrorKind::kInvalidType,
         "The function {} must give a struct, whose fields become the columns, and not {}.",
         function.name, function.result.ToString());
  }
  const Schema& fields = function.result.children();
  const Schema& given = input->output.schema;
  const Plan called = ExtendWithCall(input, function, NamesOf(given), fields);
  ProjectStep project;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& result = called->output.schema[given.size() + i];
    project.columns.push_back(Col(result.name).Alias(fields[i].name));
  }
  return Extend(called, std::move(project));
}

}  // namespace tailrace
