#include "expression/node.h"

#include <array>
#include <memory>
#include <utility>

#include "core/fail.h"

namespace tailrace {

std::string_view SqlName(Function function) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"=",   "<>",    "<",       "<=",      ">",        ">=",  "AND",
       "OR",  "NOT",   "IS NULL", "IS TRUE", "IS FALSE", "IN",  "BUILTIN",
       "UDF", "COUNT", "SUM",     "SUM0",    "AVG",      "MIN", "MAX"});
  return kNames.at(static_cast<size_t>(function));
}

Function Mirror(Function function) {
  switch (function) {
    case Function::kLess:
      return Function::kGreater;
    case Function::kLessEqual:
      return Function::kGreaterEqual;
    case Function::kGreater:
      return Function::kLess;
    case Function::kGreaterEqual:
      return Function::kLessEqual;
    default:
      return function;
  }
}

Expression MakeCall(Function function, std::vector<Expression> arguments) {
  return MakeCall(Call{function, std::move(arguments)});
}

Expression MakeCall(Call call) {
  // Expressions are walked recursively, on threads with ordinary stacks.
  constexpr int kMaxDepth = 200;
  // A few dozen that each use their operand twice, as NULLIF does, would take years to walk.
  constexpr int64_t kMaxCalls = 1'000'000;
  const Function function = call.function;
  std::vector<Expression> arguments = std::exchange(call.arguments, {});
  const bool chains = function == Function::kAnd || function == Function::kOr;
  if (chains && arguments.size() == 1) return arguments.front();

  for (Expression& argument : arguments) {
    if (const auto* inner = As<Call>(argument); chains && inner && inner->function == function) {
      call.arguments.insert(call.arguments.end(), inner->arguments.begin(), inner->arguments.end());
    } else {
      call.arguments.push_back(std::move(argument));
    }
  }
  int depth = 0;
  int64_t calls = 1;
  for (const Expression& argument : call.arguments) {
    depth = std::max(depth, argument.node().depth);
    calls += argument.node().calls;
  }
  if (depth >= kMaxDepth) {
    Fail(ErrorKind::kInvalidArgument, "An expression cannot be nested more than {} deep.",
         kMaxDepth);
  }
  if (calls > kMaxCalls) {
    Fail(ErrorKind::kInvalidArgument,
         "An expression cannot have more than {} operations, and a part counts each time that it "
         "is used. Make such a part a column first.",
         kMaxCalls);
  }
  return Expression(std::make_shared<ExpressionNode>(
      ExpressionNode{std::move(call), std::nullopt, depth + 1, calls}));
}

std::string FormatCall(Function function, const Names& arguments) {
  if (IsAggregate(function)) {
    return fmt::format("{}({})", SqlName(function), arguments.empty() ? "*" : Join(arguments));
  }
  switch (function) {
    case Function::kNot:
      return fmt::format("(NOT {})", arguments[0]);
    case Function::kIsNull:
    case Function::kIsTrue:
    case Function::kIsFalse:
      return fmt::format("({} {})", arguments[0], SqlName(function));
    case Function::kIn:
      return fmt::format("({} IN ({}))", arguments[0],
                         Join({arguments.begin() + 1, arguments.end()}));
    default:
      return fmt::format("({})", Join(arguments, fmt::format(" {} ", SqlName(function))));
  }
}

std::vector<Expression> Conjuncts(const Expression& predicate) {
  const auto* call = As<Call>(predicate);
  if (call != nullptr && call->function == Function::kAnd) return call->arguments;
  return {predicate};
}

void CollectColumns(const Expression& expression, Names& names) {
  if (const auto* column = As<ColumnRef>(expression)) {
    if (!Contains(names, column->name)) names.push_back(column->name);
  } else if (const auto* call = As<Call>(expression)) {
    for (const Expression& argument : call->arguments) CollectColumns(argument, names);
  }
}

Names ColumnsOf(const Expression& expression) {
  Names names;
  CollectColumns(expression, names);
  return names;
}

bool ReadsAny(const Expression& expression, const Names& columns) {
  const Names read = ColumnsOf(expression);
  return std::ranges::find_first_of(read, columns) != read.end();
}

Expression Replace(const Expression& expression,
                   const std::function<std::optional<Expression>(const Expression&)>& replacement) {
  if (auto replaced = replacement(expression)) return *std::move(replaced);
  if (As<Call>(expression) == nullptr) return expression;
  Call call = *As<Call>(expression);
  for (Expression& argument : call.arguments) argument = Replace(argument, replacement);
  return MakeCall(std::move(call));
}

Expression Substitute(const Expression& expression, const Names& names,
                      const std::vector<Expression>& definitions) {
  return Replace(expression, [&](const Expression& part) -> std::optional<Expression> {
    const auto* column = As<ColumnRef>(part);
    if (column == nullptr) return std::nullopt;
    return definitions.at(std::ranges::find(names, column->name) - names.begin());
  });
}

}  // namespace tailrace
