#include "plan/formulas.h"

#include <algorithm>

#include "expression/node.h"
#include "expression/user_function.h"

namespace tailrace {

bool HasUserCall(const Expression& expression) {
  const auto* call = As<Call>(expression);
  return call != nullptr &&
         (call->function == Function::kUser || std::ranges::any_of(call->arguments, HasUserCall));
}

bool AreSame(const Expression& one, const Expression& other) {
  if (&one.node() == &other.node()) return true;
  if (one.node().form.index() != other.node().form.index()) return false;
  if (one.ToString() != other.ToString()) return false;
  if (const auto* literal = As<Literal>(one)) return literal->type == As<Literal>(other)->type;
  const auto* call = As<Call>(one);
  if (call == nullptr) return true;
  const Call& second = *As<Call>(other);
  return call->function == second.function && call->callee == second.callee &&
         (!call->callee || call->callee->determinism != Determinism::kVolatile) &&
         std::ranges::equal(call->arguments, second.arguments, AreSame);
}

std::string UnusedName(std::string name, const Names& taken) {
  while (Contains(taken, name)) name += '\'';
  return name;
}

}  // namespace tailrace
