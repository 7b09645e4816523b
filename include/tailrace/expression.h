#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/export.h"
#include "tailrace/value.h"

namespace tailrace {

struct ExpressionNode;

/// An immutable formula over one row. Names and types are checked when a frame is given it.
/// Logic is three-valued, as in SQL.
class TAILRACE_EXPORT Expression {
 public:
  /// Plain values are constants, as in `Col("amount") > 100`.
  template <std::convertible_to<Value> T>
  Expression(T constant)  // NOLINT(*-explicit-constructor)
      : Expression(Constant(Value(std::move(constant)))) {}

  explicit Expression(std::shared_ptr<const ExpressionNode> node) : node_(std::move(node)) {}

  Expression Alias(std::string name) const;
  Expression IsNull() const;
  Expression IsTrue() const;
  Expression IsFalse() const;
  Expression Between(const Expression& low, const Expression& high) const;
  Expression In(const std::vector<Expression>& candidates) const;

  friend TAILRACE_EXPORT Expression operator==(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator!=(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator<(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator<=(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator>(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator>=(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator&&(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator||(const Expression& left, const Expression& right);
  friend TAILRACE_EXPORT Expression operator!(const Expression& operand);

  std::string ToString() const;

  /// Opaque outside the library.
  const ExpressionNode& node() const { return *node_; }

 private:
  static Expression Constant(Value value);

  std::shared_ptr<const ExpressionNode> node_;
};

TAILRACE_EXPORT Expression Col(std::string name);
/// A constant of the given type, which the value must fit.
TAILRACE_EXPORT Expression Lit(const Value& value, const DataType& type);

}  // namespace tailrace
