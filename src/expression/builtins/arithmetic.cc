#include <cmath>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtins/cast.h"
#include "expression/builtins/decimal.h"
#include "expression/builtins/kernel.h"

namespace tailrace {
namespace {

[[noreturn]] void FailDivision() { Fail(ErrorKind::kData, "Division by zero."); }

/// One of Arrow's kernels: checked for integers, and IEEE's for floats.
Implementation ByArrow(const std::string& name, const DataType& type) {
  if (FamilyOf(type) == TypeFamily::kFloat) return {type, ArrowKernel(name)};
  return Fallible({type, [type, checked = name + "_checked"](const Operands& operands) {
                     try {
                       return CallKernel(checked, operands);
                     } catch (const Error& error) {
                       if (error.kind() != ErrorKind::kData) throw;
                       if (std::string_view(error.what()).ends_with("zero")) FailDivision();
                       FailOverflow(type);
                     }
                   }});
}

/// Converts both operands to decimals if the operation is on those, and says whether it is.
bool TakeDecimals(Binder& call) {
  const DataType left = call.Number(0);
  const DataType right = call.Number(1);
  if (FamilyOf(left) != FamilyOf(right) || (!IsDecimal(left) && !IsDecimal(right))) return false;
  call.Convert(0, AsDecimal(left));
  call.Convert(1, AsDecimal(right));
  return true;
}

template <typename Operation>
Implementation OnDecimals(const Binder& call, int whole_digits, int scale, Operation operation) {
  const DataType type = BoundedDecimal(whole_digits, scale);
  const Scales scales{call.type(0).scale(), call.type(1).scale(), type.scale()};
  const auto compute = [=](Int128 left, Int128 right) {
    const std::optional<Int128> result = operation(left, right, scales);
    if (!result || !HasAtMost(type.precision(), *result)) FailOverflow(type);
    return *result;
  };
  return Fallible(EachRow(type, compute), whole_digits + scale > DataType::kMaxDecimalPrecision);
}

Implementation BindSum(Binder& call, bool subtracts) {
  if (!TakeDecimals(call)) return ByArrow(subtracts ? "subtract" : "add", call.Unify({0, 1}));
  const DataType& left = call.type(0);
  const DataType& right = call.type(1);
  const int whole_digits = std::max(WholeDigits(left), WholeDigits(right)) + 1;
  const int scale = std::max(left.scale(), right.scale());
  if (whole_digits + scale <= DataType::kMaxDecimalPrecision) {
    const Int128 left_unit = kPowersOfTen[scale - left.scale()];
    const Int128 right_unit = kPowersOfTen[scale - right.scale()] * (subtracts ? -1 : 1);
    return EachRow(BoundedDecimal(whole_digits, scale),
                   [=](Int128 a, Int128 b) { return (a * left_unit) + (b * right_unit); });
  }
  return OnDecimals(call, whole_digits, scale, [=](Int128 a, Int128 b, Scales scales) {
    return AddDecimals(a, subtracts ? -b : b, scales);
  });
}

Implementation BindPlus(Binder& call) {
  if (FamilyOf(call.type(0)) != TypeFamily::kText) return BindSum(call, /*subtracts=*/false);
  call.Convert(1, DataType::String());
  return WithDefaults({DataType::String(), ArrowKernel("binary_join_element_wise")}, 3, {""});
}

Implementation BindProduct(Binder& call) {
  if (!TakeDecimals(call)) return ByArrow("multiply", call.Unify({0, 1}));
  const int whole_digits = WholeDigits(call.type(0)) + WholeDigits(call.type(1)) + 1;
  const int scale = call.type(0).scale() + call.type(1).scale();
  if (whole_digits + scale <= DataType::kMaxDecimalPrecision)
    return EachRow(BoundedDecimal(whole_digits, scale), [](Int128 a, Int128 b) { return a * b; });
  return OnDecimals(call, whole_digits, scale, MultiplyDecimals);
}

Implementation BindQuotient(Binder& call) {
  if (!TakeDecimals(call)) return ByArrow("divide", call.Unify({0, 1}));
  const DataType& left = call.type(0);
  const DataType& right = call.type(1);
  return Fallible(OnDecimals(call, WholeDigits(left) + right.scale(),
                             std::max(6, left.scale() + right.precision() + 1),
                             [](Int128 a, Int128 b, Scales scales) {
                               if (b == 0) FailDivision();
                               return DivideDecimals(a, b, scales);
                             }));
}

Implementation BindRemainder(Binder& call) {
  const DataType divisor = call.Number(1);
  if (TakeDecimals(call)) {
    const DataType& left = call.type(0);
    const DataType& right = call.type(1);
    const int scale = std::max(left.scale(), right.scale());
    Implementation remainder =
        Fallible(OnDecimals(call, std::min(WholeDigits(left), WholeDigits(right)), scale,
                            [](Int128 a, Int128 b, Scales scales) {
                              if (b == 0) FailDivision();
                              return RemainderOfDecimals(a, b, scales);
                            }));
    if (scale > 0) return remainder;
    return Compose(remainder, BindCast(remainder.type, divisor, call.zone()));
  }
  if (!IsInteger(call.type(0)) || !IsInteger(divisor))
    return EachRow(call.Unify({0, 1}), [](double a, double b) { return std::fmod(a, b); });
  const auto* constant = std::get_if<int64_t>(call.Constant(1));
  return Fallible(EachRow(divisor,
                          [](int64_t a, int64_t b) {
                            if (b == 0) FailDivision();
                            return b == -1 ? 0 : a % b;
                          }),
                  constant == nullptr || *constant == 0);
}

Implementation BindSigned(const std::string& kernel, Binder& call) {
  const DataType& type = call.Number(0);
  return IsDecimal(type) ? Implementation{type, ArrowKernel(kernel)} : ByArrow(kernel, type);
}

std::string Infix(const Call& call, const Names& arguments) {
  return fmt::format("({} {} {})", arguments[0], call.builtin->name, arguments[1]);
}

}  // namespace

std::vector<Builtin> ArithmeticBuiltins() {
  return {
      {"+", 2, 2, BindPlus, Infix},
      {"-", 2, 2, [](Binder& call) { return BindSum(call, /*subtracts=*/true); }, Infix},
      {"*", 2, 2, BindProduct, Infix},
      {"/", 2, 2, BindQuotient, Infix},
      {"%", 2, 2, BindRemainder, Infix},
      {"MOD", 2, 2, BindRemainder},
      {"NEGATIVE", 1, 1, std::bind_front(BindSigned, "negate"),
       [](const Call&, const Names& arguments) { return fmt::format("(- {})", arguments[0]); }},
      {"ABS", 1, 1, std::bind_front(BindSigned, "abs")},
  };
}

}  // namespace tailrace
