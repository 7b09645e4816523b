#include "expression/resolve.h"

#include <cmath>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/overloaded.h"
#include "core/schema.h"
#include "expression/builtin.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "tailrace/functions.h"

namespace tailrace {
namespace {

using Id = DataType::Id;

Value ParseAs(const std::string& text, const DataType& type) {
  const auto require = [&](auto parsed) -> Value {
    if (parsed) return *parsed;
    Fail(ErrorKind::kInvalidArgument, "'{}' is not a {} in the form of 2026-01-15 23:59:59.", text,
         type.Nullable().ToString());
  };
  switch (FamilyOf(type)) {
    case TypeFamily::kDate:
      return require(ParseDate(text));
    case TypeFamily::kTime:
      return require(ParseTime(text));
    case TypeFamily::kTimestamp:
      if (const auto wall_clock = ParseTimestamp(text)) return *wall_clock;
      return require(ParseInstant(text));
    default:
      return text;
  }
}

/// A float's shortest digits as a decimal, if they fit one.
Value AsTyped(double number) {
  const double size = std::abs(number);
  if (number == 0 || (size >= 1e-20 && size < 1e37)) return Decimal{fmt::to_string(number)};
  return number;
}

/// And small enough that no other integer rounds to it.
bool IsWhole(double number) { return std::abs(number) < 0x1p53 && std::trunc(number) == number; }

/// Hashing would match NaN with NaN, and part 0 from -0.
bool CanBeHashed(const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return !value.is_null() && (number == nullptr || (*number != 0 && !std::isnan(*number)));
}

/// What `value` means when it is compared with something of type `other`.
Value Adapt(Value value, const DataType& other, const TimeZone& zone) {
  const auto require = [&](auto converted) -> Value {
    if (converted) return *converted;
    Fail(ErrorKind::kInvalidArgument,
         "{} is skipped or repeated in the time zone {}; give a time with an offset.",
         ToString(value), zone.name());
  };
  if (const auto* text = std::get_if<std::string>(&value)) value = ParseAs(*text, other);
  if (const auto* date = std::get_if<Date>(&value);
      date != nullptr && FamilyOf(other) == TypeFamily::kTimestamp) {
    Timestamp midnight{};
    if (__builtin_mul_overflow(date->days, kMicrosPerDay, &midnight.micros)) {
      Fail(ErrorKind::kInvalidArgument, "The date {} is too far off to compare with a timestamp.",
           ToString(value));
    }
    value = midnight;
  }
  if (const auto* number = std::get_if<double>(&value); number && other.id() == Id::kDecimal) {
    return AsTyped(*number);
  }
  if (FamilyOf(other) == TypeFamily::kFloat &&
      FamilyOf(TypeOf(value)) == TypeFamily::kExactNumber) {
    return ParseNumber<double>(ToString(value)).value();
  }
  if (const auto* number = std::get_if<double>(&value);
      number && FamilyOf(other) == TypeFamily::kExactNumber && IsWhole(*number)) {
    return static_cast<int64_t>(*number);
  }
  if (const auto* wall = std::get_if<Timestamp>(&value); wall && other.id() == Id::kTimestampLtz) {
    return require(zone.ToInstant(*wall));
  }
  if (const auto* instant = std::get_if<Instant>(&value);
      instant != nullptr && (other.id() == Id::kTimestamp || other.id() == Id::kDate)) {
    return require(zone.ToWallClock(*instant));
  }
  return value;
}

class Resolver {
 public:
  Resolver(const Schema& schema, const TimeZone& zone) : schema_(schema), zone_(zone) {}

  Expression operator()(const Expression& expression) const {
    const auto* call = As<Call>(expression);
    if (call == nullptr) {
      ResultType(expression, schema_);
      return expression;
    }
    if (IsAggregate(call->function)) {
      Fail(ErrorKind::kInvalidArgument,
           "{} is an aggregate, which belongs in agg() and not within another aggregate.",
           expression.ToString());
    }
    if (call->function == Function::kUser) {
      Fail(ErrorKind::kUnsupported, "{} cannot be called here. Make it a column first.",
           expression.ToString());
    }
    std::vector<Expression> arguments;
    for (const Expression& argument : call->arguments) arguments.push_back((*this)(argument));
    if (call->builtin != nullptr) return Bind(*call->builtin, std::move(arguments));
    if (IsComparison(call->function)) return Compare(call->function, arguments[0], arguments[1]);
    if (call->function == Function::kIn) return Membership(arguments);
    if (call->function != Function::kIsNull) {
      for (const Expression& argument : arguments) CheckIsCondition(argument, schema_);
    }
    return MakeCall(call->function, std::move(arguments));
  }

  Expression Beside(const Expression& operand, const DataType& other) const {
    const auto* literal = As<Literal>(operand);
    if (literal == nullptr || literal->value.is_null()) return operand;
    return Adapt(literal->value, other, zone_);
  }

 private:
  Expression Bind(const Builtin& builtin, std::vector<Expression> arguments) const {
    auto binding = std::make_shared<Binding>(Binder(builtin, arguments, schema_, zone_).Bind());
    const bool is_constant = builtin.deterministic && std::ranges::all_of(arguments, As<Literal>);
    const Expression bound = MakeCall({.function = Function::kBuiltin,
                                       .arguments = std::move(arguments),
                                       .builtin = &builtin,
                                       .binding = std::move(binding)});
    return is_constant ? Fold(bound) : bound;
  }

  Expression Compare(Function function, Expression left, Expression right) const {
    right = Beside(right, ResultType(left, schema_));
    left = Beside(left, ResultType(right, schema_));
    right = AsInstantBeside(right, left);
    left = AsInstantBeside(left, right);
    const DataType left_type = ResultType(left, schema_).Nullable();
    const DataType right_type = ResultType(right, schema_).Nullable();
    if (!AreComparable(left_type, right_type)) {
      Fail(ErrorKind::kInvalidType, "Cannot compare {}, which is {}, with {}, which is {}.",
           left.ToString(), left_type.ToString(), right.ToString(), right_type.ToString());
    }
    return MakeCall(function, {left, right});
  }

  Expression AsInstantBeside(const Expression& operand, const Expression& other) const {
    const DataType type = ResultType(operand, schema_);
    if (ResultType(other, schema_).id() != Id::kTimestampLtz ||
        (type.id() != Id::kTimestamp && type.id() != Id::kDate)) {
      return operand;
    }
    return (*this)(CastTo(operand, DataType::TimestampLtz(type.precision())));
  }

  Expression Membership(const std::vector<Expression>& arguments) const {
    const Expression& operand = arguments.front();
    const DataType type = ResultType(operand, schema_);
    const TypeFamily family = FamilyOf(type);
    std::vector<Expression> hashed{operand};
    std::vector<Expression> alternatives;
    for (size_t i = 1; i < arguments.size(); ++i) {
      const Expression equality = Compare(Function::kEqual, operand, arguments[i]);
      const Expression& candidate = As<Call>(equality)->arguments[1];
      const auto* literal = As<Literal>(candidate);
      if (literal != nullptr && CanBeHashed(literal->value) && FamilyOf(literal->type) == family &&
          AreComparable(literal->type, type) && As<Literal>(operand) == nullptr) {
        hashed.push_back(candidate);
      } else {
        alternatives.push_back(equality);
      }
    }
    if (hashed.size() > 1) alternatives.push_back(MakeCall(Function::kIn, std::move(hashed)));
    return MakeCall(Function::kOr, std::move(alternatives));
  }

  const Schema& schema_;
  const TimeZone& zone_;
};

}  // namespace

Expression Resolve(const Expression& expression, const Schema& schema, const TimeZone& zone) {
  return Resolver(schema, zone)(expression);
}

Expression ResolveBeside(const Expression& expression, const DataType& other, const Schema& schema,
                         const TimeZone& zone) {
  const Resolver resolve(schema, zone);
  return resolve.Beside(resolve(expression), other);
}

bool AreComparable(const DataType& left, const DataType& right) {
  const auto group = [](const DataType& type) {
    if (FamilyOf(type) == TypeFamily::kFloat) return TypeFamily::kExactNumber;
    return type.id() == Id::kDate ? TypeFamily::kTimestamp : FamilyOf(type);
  };
  if (group(left) == TypeFamily::kNested || group(right) == TypeFamily::kNested) return false;
  if (left.id() == Id::kNull || right.id() == Id::kNull) return true;
  return group(left) == group(right) &&
         (left.id() == Id::kTimestampLtz) == (right.id() == Id::kTimestampLtz);
}

Expression CastTo(const Expression& operand, const DataType& type) {
  return fn::Cast(operand, type);
}

bool CanFail(const Expression& resolved, const Schema& schema) {
  const auto* call = As<Call>(resolved);
  if (call == nullptr) return false;
  if (call->function == Function::kBuiltin && !call->binding)
    return CanFail(Resolve(resolved, schema, TimeZone()), schema);
  if (call->function > Function::kBuiltin || (call->binding && call->binding->can_fail()))
    return true;
  return std::ranges::any_of(call->arguments,
                             [&](const Expression& argument) { return CanFail(argument, schema); });
}

bool IsDeterministic(const Expression& expression) {
  const auto* call = As<Call>(expression);
  return call == nullptr || ((call->builtin == nullptr || call->builtin->deterministic) &&
                             std::ranges::all_of(call->arguments, IsDeterministic));
}

DataType ResultType(const Expression& expression, const Schema& schema) {
  return std::visit(Overloaded{
                        [&](const ColumnRef& column) { return FieldOf(schema, column.name).type; },
                        [](const Literal& literal) { return literal.type; },
                        [&](const Call& call) {
                          if (call.binding) return call.binding->result.type;
                          if (call.function < Function::kBuiltin) return DataType::Bool();
                          return ResultType(Resolve(expression, schema, TimeZone()), schema);
                        },
                    },
                    expression.node().form);
}

void CheckIsCondition(const Expression& expression, const Schema& schema) {
  const DataType type = ResultType(expression, schema);
  if (type.id() != Id::kBool && type.id() != Id::kNull) {
    Fail(ErrorKind::kInvalidType,
         "{} is {}, where a condition is needed. Put each comparison in parentheses.",
         expression.ToString(), type.Nullable().ToString());
  }
}

}  // namespace tailrace
