#include "tailrace/functions.h"

#include <array>

#include "core/fail.h"
#include "expression/builtin.h"
#include "expression/node.h"

namespace tailrace {
namespace {

constexpr std::array kAggregates{Function::kCount, Function::kSum, Function::kSum0,
                                 Function::kAvg,   Function::kMin, Function::kMax};

constexpr auto kOtherAggregates = std::to_array<std::string_view>(
    {"ARRAY_AGG", "COLLECT", "FIRST_VALUE", "LAST_VALUE", "LISTAGG", "STDDEV", "STDDEV_POP",
     "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP"});

void CheckCount(std::string_view name, size_t given, size_t least, size_t most) {
  if (given >= least && given <= most) return;
  std::string wanted = fmt::to_string(least);
  if (most > least) wanted += most == Builtin::kMany ? " or more" : fmt::format(" to {}", most);
  Fail(ErrorKind::kInvalidArgument, "{} takes {} argument{}, not {}.", name, wanted,
       most == 1 && least == 1 ? "" : "s", given);
}

[[noreturn]] void RefuseName(const std::string& name) {
  if (Contains(kOtherAggregates, name)) {
    Fail(ErrorKind::kUnsupported,
         "The aggregate {} is not supported. There are SUM, SUM0, COUNT, AVG, MIN and MAX.", name);
  }
  Names known;
  for (const Builtin& builtin : Builtins()) known.emplace_back(builtin.name);
  for (const Function aggregate : kAggregates) known.emplace_back(SqlName(aggregate));
  Fail(ErrorKind::kUnsupported, "The function {} is unknown or not supported.{}", name,
       SuggestNearest(name, known));
}

// No column holds an interval, so arithmetic on one is rewritten as it is built.
struct Interval {
  Expression count;
  Expression unit;
};

std::optional<Interval> AsInterval(const Expression& expression) {
  const auto* call = As<Call>(expression);
  if (call == nullptr || call->builtin == nullptr || call->builtin->name != "INTERVAL")
    return std::nullopt;
  return Interval{call->arguments[0], call->arguments[1]};
}

std::optional<Expression> OnIntervals(std::string_view name,
                                      const std::vector<Expression>& operands) {
  const auto found =
      std::ranges::find_if(operands, [](const auto& one) { return !!AsInterval(one); });
  if (found == operands.end()) return std::nullopt;
  const auto [count, unit] = AsInterval(*found).value();
  const bool is_first = found == operands.begin();
  const Expression& other = is_first ? operands.back() : operands.front();
  if (name == "NEGATIVE") return fn::Call("INTERVAL", {-count, unit});
  if (name == "*") return fn::Call("INTERVAL", {count * other, unit});
  if (name == "+") return fn::Call("DATETIME_PLUS", {unit, count, other});
  if (name == "-" && !is_first) return fn::Call("DATETIME_PLUS", {unit, -count, other});
  return std::nullopt;
}

}  // namespace

Expression operator+(const Expression& left, const Expression& right) {
  return fn::Call("+", {left, right});
}

Expression operator-(const Expression& left, const Expression& right) {
  return fn::Call("-", {left, right});
}

Expression operator*(const Expression& left, const Expression& right) {
  return fn::Call("*", {left, right});
}

Expression operator/(const Expression& left, const Expression& right) {
  return fn::Call("/", {left, right});
}

Expression operator%(const Expression& left, const Expression& right) {
  return fn::Call("%", {left, right});
}

Expression operator-(const Expression& operand) { return fn::Call("NEGATIVE", {operand}); }

Expression fn::Call(std::string_view name, std::vector<Expression> arguments) {
  const std::string upper = AsciiUpper(name);
  if (const auto* aggregate = std::ranges::find(kAggregates, upper, SqlName);
      aggregate != kAggregates.end()) {
    CheckCount(upper, arguments.size(), *aggregate == Function::kCount ? 0 : 1, 1);
    return MakeCall(*aggregate, std::move(arguments));
  }
  const auto builtin = std::ranges::find(Builtins(), upper, &Builtin::name);
  if (builtin == Builtins().end()) RefuseName(upper);
  CheckCount(upper, arguments.size(), builtin->least, builtin->most);
  if (auto rewritten = OnIntervals(upper, arguments)) return *std::move(rewritten);
  return MakeCall(
      {.function = Function::kBuiltin, .arguments = std::move(arguments), .builtin = &*builtin});
}

Expression fn::Distinct(const Expression& aggregate) {
  const auto* call = As<tailrace::Call>(aggregate);
  if (call == nullptr || !IsAggregate(call->function) || call->arguments.empty()) {
    Fail(ErrorKind::kInvalidArgument,
         "Only an aggregate of a value can be distinct, as in col('a').count.distinct; {} is not.",
         aggregate.ToString());
  }
  tailrace::Call distinct = *call;
  distinct.distinct = true;
  const Expression result = MakeCall(std::move(distinct));
  const auto& alias = aggregate.node().alias;
  return alias ? result.Alias(*alias) : result;
}

}  // namespace tailrace
