#include "files/format/bounds.h"

#include "expression/node.h"

namespace tailrace::files {
namespace {

std::optional<Expression> Compared(Function function, const Expression& constant) {
  const auto bound = [&](const char* name, Function comparison) {
    return MakeCall(comparison, {Col(name), constant});
  };
  if (As<Literal>(constant) == nullptr || function == Function::kNotEqual) return std::nullopt;
  if (function == Function::kEqual) {
    return MakeCall(Function::kAnd,
                    {bound("least", Function::kLessEqual), bound("most", Function::kGreaterEqual)});
  }
  const bool is_below = function == Function::kLess || function == Function::kLessEqual;
  return bound(is_below ? "least" : "most", function);
}

}  // namespace

std::optional<Expression> ConditionOnBounds(const Expression& condition) {
  const auto* const call = As<Call>(condition);
  if (call == nullptr) return std::nullopt;
  const Function function = call->function;
  const std::vector<Expression>& operands = call->arguments;
  if (IsComparison(function)) {
    if (As<ColumnRef>(operands[0])) return Compared(function, operands[1]);
    return As<ColumnRef>(operands[1]) ? Compared(Mirror(function), operands[0]) : std::nullopt;
  }
  const bool is_in = function == Function::kIn && As<ColumnRef>(operands[0]) != nullptr;
  if (!is_in && function != Function::kAnd && function != Function::kOr) return std::nullopt;
  std::vector<Expression> parts;
  for (size_t i = is_in ? 1 : 0; i < operands.size(); ++i) {
    const auto part =
        is_in ? Compared(Function::kEqual, operands[i]) : ConditionOnBounds(operands[i]);
    if (!part) return std::nullopt;
    parts.push_back(*part);
  }
  if (parts.size() < 2) return parts.empty() ? std::nullopt : std::optional(parts.front());
  return MakeCall(is_in ? Function::kOr : function, std::move(parts));
}

}  // namespace tailrace::files
