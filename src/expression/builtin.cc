#include "expression/builtin.h"

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtins/cast.h"
#include "expression/builtins/decimal.h"
#include "expression/resolve.h"

namespace tailrace {

bool Binding::can_fail() const {
  return result.can_fail ||
         std::ranges::any_of(conversions, [](const auto& one) { return one && one->can_fail; });
}

const std::vector<Builtin>& Builtins() {
  // Never destroyed, since expressions point into it and jobs may outlive main().
  static const auto* const kAll = [] {
    auto* all = new std::vector<Builtin>;
    for (const auto family :
         {ArithmeticBuiltins, CastBuiltins, ConditionalBuiltins, JsonBuiltins, MathBuiltins,
          NestedBuiltins, PatternBuiltins, TemporalBuiltins, TextBuiltins}) {
      std::ranges::move(family(), std::back_inserter(*all));
    }
    return all;
  }();
  return *kAll;
}

Binder::Binder(const Builtin& builtin, std::span<const Expression> arguments, const Schema& schema,
               const TimeZone& zone)
    : builtin_(builtin), arguments_(arguments), zone_(zone), conversions_(arguments.size()) {
  for (const Expression& argument : arguments) {
    types_.push_back(ResultType(argument, schema).Nullable());
  }
}

Binding Binder::Bind() && {
  Implementation result = builtin_.bind(*this);
  result.type = result.can_give_null ? result.type.Nullable() : result.type.NotNull();
  return {std::move(result), std::move(conversions_)};
}

const Value* Binder::Constant(size_t index) const {
  const auto* literal = As<Literal>(arguments_[index]);
  return literal != nullptr ? &literal->value : nullptr;
}

int64_t Binder::ConstantInteger(size_t index) const {
  const auto* number = std::get_if<int64_t>(Constant(index));
  if (number == nullptr) Refuse(index, "a constant integer");
  return *number;
}

const std::string& Binder::ConstantText(size_t index) const {
  const auto* text = std::get_if<std::string>(Constant(index));
  if (text == nullptr) Refuse(index, "constant text");
  return *text;
}

void Binder::Convert(size_t index, const DataType& type) {
  if (types_[index] == type) return;
  Implementation cast = BindCast(types_[index], type, zone_);
  auto& earlier = conversions_[index];
  earlier = earlier ? Compose(*earlier, cast) : std::move(cast);
  types_[index] = type;
}

DataType Binder::Unify(const std::vector<size_t>& indexes) {
  DataType common = DataType::Null();
  for (const size_t index : indexes) {
    const auto wider = CommonType(common, types_[index]);
    if (!wider) Refuse(index, fmt::format("a value that goes with {}", common.ToString()));
    common = *wider;
  }
  for (const size_t index : indexes) Convert(index, common);
  return common;
}

const DataType& Binder::Number(size_t index) {
  Require(index, IsNumber(types_[index]), DataType::Int32(), "a number");
  return types_[index];
}

void Binder::Double(size_t index) {
  Number(index);
  Convert(index, DataType::Float64());
}

void Binder::Integer(size_t index) {
  Require(index, IsInteger(types_[index]), DataType::Int32(), "an integer");
}

void Binder::Text(size_t index) {
  Require(index, FamilyOf(types_[index]) == TypeFamily::kText, DataType::String(), "text");
}

void Binder::Condition(size_t index) {
  Require(index, types_[index] == DataType::Bool(), DataType::Bool(), "a condition");
}

void Binder::Refuse(size_t index, std::string_view wanted) const {
  Fail(ErrorKind::kInvalidType, "{} is {}, where {} needs {}.", Spelling(index),
       types_[index].ToString(), builtin_.name, wanted);
}

void Binder::Require(size_t index, bool fits, const DataType& if_null, std::string_view wanted) {
  if (types_[index] == DataType::Null()) {
    Convert(index, if_null);
  } else if (!fits) {
    Refuse(index, wanted);
  }
}

}  // namespace tailrace
