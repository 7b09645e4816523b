#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/text.h"
#include "tailrace/expression.h"

namespace tailrace {

enum class Function : uint8_t {
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAnd,  ///< Of two or more operands.
  kOr,   ///< Of two or more operands.
  kNot,
  kIsNull,
  kIsTrue,
  kIsFalse,
  kIn,       ///< The operand, then the candidates.
  kBuiltin,  ///< Any other scalar function.
  // The planner takes the rest out of an expression before it is resolved.
  kUser,
  kCount,  ///< Of rows, if it has no operand.
  kSum,
  kSum0,
  kAvg,
  kMin,
  kMax,
};

inline bool IsAggregate(Function function) { return function >= Function::kCount; }

inline bool IsComparison(Function function) { return function <= Function::kGreaterEqual; }

/// The comparison that holds with its operands swapped.
Function Mirror(Function function);

/// The operator or keywords that spell a function in SQL.
std::string_view SqlName(Function function);

struct ColumnRef {
  std::string name;
};

struct Literal {
  Value value;
  DataType type;
};

struct Binding;
struct Builtin;
struct UserFunction;

struct Call {
  Function function;
  std::vector<Expression> arguments;
  /// Of an aggregate: each value counts once.
  bool distinct = false;
  /// Of `kUser`.
  std::shared_ptr<const UserFunction> callee = nullptr;
  /// Of `kBuiltin`: its declaration and, once resolved, its meaning for these operands.
  const Builtin* builtin = nullptr;
  std::shared_ptr<const Binding> binding = nullptr;
};

struct ExpressionNode {
  std::variant<ColumnRef, Literal, Call> form;
  std::optional<std::string> alias = std::nullopt;
  int depth = 1;
  /// One that is shared counts each time that it is used.
  int64_t calls = 0;
};

template <typename Form>
const Form* As(const Expression& expression) {
  return std::get_if<Form>(&expression.node().form);
}

Expression MakeCall(Function function, std::vector<Expression> arguments);
Expression MakeCall(Call call);

/// Puts what `replacement` gives in place of each outermost part for which it gives anything.
Expression Replace(const Expression& expression,
                   const std::function<std::optional<Expression>(const Expression&)>& replacement);

/// Spells a call other than `kBuiltin` or `kUser` in SQL, given its arguments in SQL.
std::string FormatCall(Function function, const Names& arguments);

/// The operands of an AND, or else the expression itself.
std::vector<Expression> Conjuncts(const Expression& predicate);

/// Adds the columns that `expression` reads to `names`, unless they are there.
void CollectColumns(const Expression& expression, Names& names);

Names ColumnsOf(const Expression& expression);
bool ReadsAny(const Expression& expression, const Names& columns);

/// Replaces each column with the definition at its position in `names`.
Expression Substitute(const Expression& expression, const Names& names,
                      const std::vector<Expression>& definitions);

}  // namespace tailrace
