#include "tailrace/expression.h"

#include <arrow/array/util.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/overloaded.h"
#include "expression/builtin.h"
#include "expression/node.h"
#include "expression/user_function.h"

namespace tailrace {
namespace {

Expression Wrap(ExpressionNode node) {
  return Expression(std::make_shared<ExpressionNode>(std::move(node)));
}

std::string Spell(const Call& call) {
  Names arguments;
  for (const Expression& argument : call.arguments) arguments.push_back(argument.ToString());
  if (call.distinct) arguments.front().insert(0, "DISTINCT ");
  if (call.function < Function::kBuiltin || IsAggregate(call.function))
    return FormatCall(call.function, arguments);
  if (call.builtin != nullptr && call.builtin->spell != nullptr)
    return call.builtin->spell(call, arguments);
  const std::string_view name =
      call.builtin != nullptr ? call.builtin->name : std::string_view(call.callee->name);
  return fmt::format("{}({})", name, Join(arguments));
}

}  // namespace

Expression Col(std::string name) { return Wrap({ColumnRef{std::move(name)}}); }

Expression Expression::Constant(Value value) {
  DataType type = TypeOf(value);
  return Wrap({Literal{std::move(value), std::move(type)}});
}

Expression Lit(const Value& value, const DataType& type) {
  if (value.is_null()) {
    if (type.nullable()) return Wrap({Literal{value, type}});
    Fail(ErrorKind::kInvalidArgument, "NULL does not fit {}.", type.ToString());
  }
  const auto converted = Unwrap(arrow::MakeArrayFromScalar(*ToScalar(value, type), 1));
  return Wrap({Literal{ValueAt(*converted, 0), type}});
}

Expression Expression::Alias(std::string name) const {
  return Wrap({node_->form, std::move(name), node_->depth, node_->calls});
}

Expression Expression::IsNull() const { return MakeCall(Function::kIsNull, {*this}); }
Expression Expression::IsTrue() const { return MakeCall(Function::kIsTrue, {*this}); }
Expression Expression::IsFalse() const { return MakeCall(Function::kIsFalse, {*this}); }

Expression Expression::Between(const Expression& low, const Expression& high) const {
  return *this >= low && *this <= high;
}

Expression Expression::In(const std::vector<Expression>& candidates) const {
  if (candidates.empty()) return false;
  std::vector<Expression> arguments{*this};
  arguments.insert(arguments.end(), candidates.begin(), candidates.end());
  return MakeCall(Function::kIn, std::move(arguments));
}

std::string Expression::ToString() const {
  return std::visit(Overloaded{
                        [](const ColumnRef& column) { return column.name; },
                        [](const Literal& literal) { return tailrace::ToString(literal.value); },
                        [](const Call& call) { return Spell(call); },
                    },
                    node_->form);
}

Expression operator==(const Expression& left, const Expression& right) {
  return MakeCall(Function::kEqual, {left, right});
}

Expression operator!=(const Expression& left, const Expression& right) {
  return MakeCall(Function::kNotEqual, {left, right});
}

Expression operator<(const Expression& left, const Expression& right) {
  return MakeCall(Function::kLess, {left, right});
}

Expression operator<=(const Expression& left, const Expression& right) {
  return MakeCall(Function::kLessEqual, {left, right});
}

Expression operator>(const Expression& left, const Expression& right) {
  return MakeCall(Function::kGreater, {left, right});
}

Expression operator>=(const Expression& left, const Expression& right) {
  return MakeCall(Function::kGreaterEqual, {left, right});
}

Expression operator&&(const Expression& left, const Expression& right) {
  return MakeCall(Function::kAnd, {left, right});
}

Expression operator||(const Expression& left, const Expression& right) {
  return MakeCall(Function::kOr, {left, right});
}

Expression operator!(const Expression& operand) { return MakeCall(Function::kNot, {operand}); }

}  // namespace tailrace
