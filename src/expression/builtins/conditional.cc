#include <arrow/compute/api_scalar.h>

#include <numeric>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtins/kernel.h"

namespace tailrace {
namespace {

DataType UnifyAll(Binder& call) {
  std::vector<size_t> indexes(call.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return call.Unify(indexes);
}

/// The operands are pairs of a condition and its result, and then the result for all other rows.
Implementation BindCase(Binder& call) {
  const size_t last = call.size() - 1;
  if (last % 2 != 0) Fail(ErrorKind::kInvalidArgument, "CASE needs a last result, for its ELSE.");
  std::vector<size_t> results;
  for (size_t i = 0; i < last; i += 2) {
    call.Condition(i);
    results.push_back(i + 1);
  }
  results.push_back(last);
  const auto choose = [last](const Operands& operands) {
    Datum result = operands[last];
    for (size_t i = last; i > 0; i -= 2) {
      result = CallKernel("if_else", {IsTrue(operands[i - 2]), operands[i - 1], result});
    }
    return result;
  };
  const auto needs_next = [](const Operands& earlier) {
    Datum needs(true);
    for (size_t i = 0; i < earlier.size(); i += 2) {
      const Datum holds = IsTrue(earlier[i]);
      needs = CallKernel(i + 1 == earlier.size() ? "and" : "and_not", {needs, holds});
    }
    return needs;
  };
  return {.type = call.Unify(results), .kernel = choose, .guard = needs_next};
}

std::string SpellCase(const Call& /*call*/, const Names& arguments) {
  std::string text = "CASE";
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    text += fmt::format(" WHEN {} THEN {}", arguments[i], arguments[i + 1]);
  }
  return fmt::format("{} ELSE {} END", text, arguments.back());
}

Implementation BindCoalesce(Binder& call) {
  const auto needs_next = [](const Operands& earlier) {
    Datum needs(true);
    for (const Datum& one : earlier)
      needs = CallKernel("and", {needs, CallKernel("is_null", {one})});
    return needs;
  };
  return {.type = UnifyAll(call), .kernel = ArrowKernel("coalesce"), .guard = needs_next};
}

Implementation BindExtreme(const std::string& kernel, Binder& call) {
  const DataType type = UnifyAll(call);
  if (FamilyOf(type) <= TypeFamily::kBool || FamilyOf(type) == TypeFamily::kNested)
    call.Refuse(0, "a number, text or time");
  const arrow::compute::ElementWiseAggregateOptions options(/*skip_nulls=*/false);
  if (type.id() == DataType::Id::kTimestampLtz) {
    // Arrow's kernel takes no time zone.
    return {type, [=, plain = ToArrow(DataType::Timestamp(type.precision()))](Operands operands) {
              for (Datum& one : operands) one = ArrowCast(one, plain);
              return ArrowCast(CallKernel(kernel, operands, &options), ToArrow(type));
            }};
  }
  return {type, [=, is_float = FamilyOf(type) == TypeFamily::kFloat](const Operands& operands) {
            Datum result = CallKernel(kernel, operands, &options);
            if (!is_float || kernel != "max_element_wise") return result;
            // Arrow passes over NaN, which Java puts above all numbers.
            const Datum valid = CallKernel("is_valid", {result});
            for (const Datum& one : operands) {
              const Datum wins = CallKernel("and", {valid, CallKernel("is_nan", {one})});
              result = CallKernel("if_else", {wins, one, result});
            }
            return result;
          }};
}

}  // namespace

std::vector<Builtin> ConditionalBuiltins() {
  return {
      {"CASE", 3, Builtin::kMany, BindCase, SpellCase},
      {"IF", 3, 3, BindCase},
      {"COALESCE", 1, Builtin::kMany, BindCoalesce},
      {"IFNULL", 2, 2, BindCoalesce},
      {"GREATEST", 1, Builtin::kMany, std::bind_front(BindExtreme, "max_element_wise")},
      {"LEAST", 1, Builtin::kMany, std::bind_front(BindExtreme, "min_element_wise")},
  };
}

}  // namespace tailrace
