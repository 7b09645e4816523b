#include "maxcompute/read/predicate.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <optional>

#include "expression/node.h"

namespace tailrace::maxcompute {
namespace {

using Kind = StoredType::Kind;
using Text = std::optional<std::string>;

/// Text that would need escaping stays here, since the API does not say how that is done.
bool IsPlain(std::string_view text) {
  return text.find_first_of("'\"`\\;") == std::string_view::npos &&
         std::ranges::none_of(text, absl::ascii_iscntrl);
}

Text SpellConstant(const Expression& expression, Kind kind) {
  const auto* const literal = As<Literal>(expression);
  if (literal == nullptr) return std::nullopt;
  const auto* const number = std::get_if<int64_t>(&literal->value);
  if (number && *number != INT64_MIN && kind >= Kind::kTinyint && kind <= Kind::kBigint) {
    return fmt::to_string(*number);
  }
  const auto* const flag = std::get_if<bool>(&literal->value);
  if (flag && kind == Kind::kBoolean) return fmt::to_string(*flag);
  const auto* const text = std::get_if<std::string>(&literal->value);
  if (text && IsPlain(*text) && (kind == Kind::kString || kind == Kind::kVarchar)) {
    return "'" + *text + "'";
  }
  return std::nullopt;
}

Text SpellTest(Function function, std::vector<Expression> operands, const Table& table) {
  if (IsComparison(function) && As<Literal>(operands[0])) {
    std::swap(operands[0], operands[1]);
    function = Mirror(function);
  }
  const auto* const reference = As<ColumnRef>(operands[0]);
  const int index = reference ? FindNamed(table.columns, reference->name) : -1;
  if (index < 0 || !IsPlain(reference->name)) return std::nullopt;
  const Column& column = table.columns[index];
  Names constants;
  for (size_t i = 1; i < operands.size(); ++i) {
    const Text constant = SpellConstant(operands[i], column.type.kind);
    if (!constant) return std::nullopt;
    constants.push_back(*constant);
  }
  if (function == Function::kIsNull) return fmt::format("`{}` is null", column.name);
  if (constants.empty()) return std::nullopt;
  if (function == Function::kIn) return fmt::format("`{}` in ({})", column.name, Join(constants));
  return fmt::format("`{}` {} {}", column.name,
                     function == Function::kNotEqual ? "!=" : SqlName(function), constants[0]);
}

Text SpellCondition(const Expression& condition, const Table& table) {
  const auto* const call = As<Call>(condition);
  if (call == nullptr) return std::nullopt;
  const Function function = call->function;
  if (IsComparison(function) || function == Function::kIsNull || function == Function::kIn) {
    return SpellTest(function, call->arguments, table);
  }
  if (function != Function::kAnd && function != Function::kOr && function != Function::kNot) {
    return std::nullopt;
  }
  Names parts;
  for (const Expression& operand : call->arguments) {
    const Text part = SpellCondition(operand, table);
    if (!part) return std::nullopt;
    parts.push_back('(' + *part + ')');
  }
  if (function == Function::kNot) return "not " + parts[0];
  return Join(parts, function == Function::kAnd ? " and " : " or ");
}

}  // namespace

std::string FilterPredicate(const ReadRequest& request, const Table& table) {
  Names parts;
  for (const Expression& filter : request.filters) {
    if (const Text part = SpellCondition(filter, table)) parts.push_back(*part);
  }
  if (parts.size() <= 1) return Join(parts);
  return '(' + Join(parts, ") and (") + ')';
}

}  // namespace tailrace::maxcompute
