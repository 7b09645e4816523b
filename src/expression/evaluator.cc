#include "expression/evaluator.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_base.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtins/cast.h"
#include "expression/builtins/clock.h"
#include "expression/builtins/decimal.h"
#include "expression/builtins/kernel.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;

struct Rows {
  const arrow::RecordBatch& batch;
  /// True or false for each row. The results of the others go unread, and must raise no error.
  Datum wanted;
};

struct Step {
  /// Gives an array, or a scalar that stands for every row.
  std::function<Datum(const Rows&)> run;
  bool can_fail = false;
};

ArrowType CommonExactType(const std::vector<DataType>& types) {
  constexpr int kInt64Digits = 19;
  int whole_digits = 0;
  int scale = 0;
  bool any_decimal = false;
  for (const DataType& type : types) {
    const bool is_decimal = type.id() == DataType::Id::kDecimal;
    any_decimal |= is_decimal;
    whole_digits =
        std::max(whole_digits, is_decimal ? type.precision() - type.scale() : kInt64Digits);
    scale = std::max(scale, type.scale());
  }
  if (!any_decimal) return ToArrow(std::ranges::max(types, {}, &DataType::id));
  const int precision = whole_digits + scale;
  return precision <= DataType::kMaxDecimalPrecision ? arrow::decimal128(precision, scale)
                                                     : arrow::decimal256(precision, scale);
}

/// The type in which values of all these comparable types are compared.
ArrowType ComparedType(std::vector<DataType> types) {
  std::erase(types, DataType::Null());
  if (types.empty()) return arrow::boolean();
  const auto any = [&](TypeFamily family) {
    return std::ranges::find(types, family, FamilyOf) != types.end();
  };
  if (any(TypeFamily::kFloat)) return arrow::float64();
  if (any(TypeFamily::kExactNumber)) return CommonExactType(types);
  if (any(TypeFamily::kBinary)) return arrow::binary();
  if (any(TypeFamily::kTime)) return ToArrow(DataType::Time(9));
  ArrowType first = ToArrow(types.front());
  const auto is_alike = [&](const DataType& type) { return ToArrow(type)->Equals(first); };
  if (!any(TypeFamily::kTimestamp) || std::ranges::all_of(types, is_alike)) return first;
  // As nanoseconds. In 64 bits, the finer unit would not reach as far as the coarser.
  return arrow::decimal128(DataType::kMaxDecimalPrecision, 0);
}

Kernel ForComparison(const DataType& from, const ArrowType& to) {
  if (IsDecimal(from) && to->id() == arrow::Type::DOUBLE)
    return BindCast(from, DataType::Float64(), TimeZone()).kernel;
  if (IsTemporal(from) && arrow::is_decimal(to->id())) {
    const Reading tick = Clock(from).Read(1);
    const auto nanos = [unit = (tick.seconds * kNanosPerSecond) + tick.nanos](int64_t time) {
      return Int128{time} * unit;
    };
    return EachRow(DataType::Decimal(DataType::kMaxDecimalPrecision, 0), nanos).kernel;
  }
  return [to](const Operands& operands) { return ArrowCast(operands[0], to); };
}

std::string KernelFor(Function function) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"equal", "not_equal", "less", "less_equal", "greater",
                                       "greater_equal", "and_kleene", "or_kleene"});
  return std::string(kNames.at(static_cast<size_t>(function)));
}

bool WantsNone(const Rows& rows) {
  if (rows.wanted.is_array()) return arrow::BooleanArray(rows.wanted.array()).true_count() == 0;
  return rows.batch.num_rows() == 0 || !rows.wanted.scalar_as<arrow::BooleanScalar>().value;
}

Rows Only(const Rows& rows, const Datum& condition) {
  return {rows.batch, CallKernel("and", {rows.wanted, condition})};
}

/// Makes the other rows NULL, which every kernel passes over. No value is copied.
void KeepOnly(const Datum& wanted, Datum& operand) {
  if (wanted.is_scalar() || operand.is_scalar() || operand.null_count() == operand.length()) return;
  const arrow::ArrayData& mask = *wanted.array();
  const auto values = operand.array()->Copy();
  const uint8_t* const keep = mask.buffers[1]->data();
  const bool has_nulls = values->MayHaveNulls();
  values->buffers[0] = Unwrap(arrow::internal::BitmapAnd(
      Pool(), keep, mask.offset, has_nulls ? values->buffers[0]->data() : keep,
      has_nulls ? values->offset : mask.offset, values->length, values->offset));
  values->null_count = arrow::kUnknownNullCount;
  operand = values;
}

/// Runs a kernel that may fail, on the wanted rows.
Datum RunCarefully(const Implementation& function, Operands operands, const Rows& rows,
                   const Expression& source) {
  if (WantsNone(rows)) return ToScalar(Value(), function.type.Nullable());
  for (Datum& operand : operands) KeepOnly(rows.wanted, operand);
  try {
    return function.kernel(operands);
  } catch (const Error& error) {
    Fail(error.kind(), "Cannot compute {}. {}", source.ToString(), error.what());
  }
}

Step Apply(Implementation function, std::vector<Step> steps, const Expression& source) {
  const bool can_fail = function.can_fail || std::ranges::any_of(steps, &Step::can_fail);
  return {
      [function = std::move(function), steps = std::move(steps), source](const Rows& rows) {
        Operands operands;
        for (const Step& step : steps) {
          const bool is_guarded = function.guard && step.can_fail;
          operands.push_back(step.run(is_guarded ? Only(rows, function.guard(operands)) : rows));
        }
        if (!function.can_fail) return function.kernel(operands);
        return RunCarefully(function, std::move(operands), rows, source);
      },
      can_fail};
}

Step Then(Step step, Kernel kernel) {
  return {[run = std::move(step.run), kernel = std::move(kernel)](const Rows& rows) {
            return kernel({run(rows)});
          },
          step.can_fail};
}

Step Constant(Datum value) {
  return {[value = std::move(value)](const Rows&) { return value; }};
}

class Compiler {
 public:
  explicit Compiler(const Schema& schema) : schema_(schema) {}

  Step Compile(const Expression& expression) const {
    if (const auto* literal = As<Literal>(expression))
      return Constant(ToScalar(literal->value, literal->type));
    if (const auto* column = As<ColumnRef>(expression)) {
      return {[index = IndexOf(schema_, column->name)](const Rows& rows) {
        return Datum(rows.batch.column_data(index));
      }};
    }
    const Call& call = *As<Call>(expression);
    if (call.binding) return CompileBuiltin(expression, call);
    if (call.function >= Function::kBuiltin)
      Fail(ErrorKind::kOther, "{} has not been resolved.", expression.ToString());
    const Expression& first = call.arguments.front();
    switch (call.function) {
      case Function::kNot:
        return Then(CompileCondition(first), ArrowKernel("invert"));
      case Function::kIsNull:
        return Then(Compile(first), ArrowKernel("is_null"));
      case Function::kIsTrue:
        return Then(CompileCondition(first), [](const Operands& one) { return IsTrue(one[0]); });
      case Function::kIsFalse:
        return Then(CompileCondition(first),
                    [](const Operands& one) { return IsTrue(Not(one[0])); });
      case Function::kIn:
        return CompileIn(call);
      case Function::kAnd:
      case Function::kOr:
        return CompileChain(call);
      default:
        const ArrowType type = ComparedTypeOf(call.arguments);
        return Apply({DataType::Bool(), ArrowKernel(KernelFor(call.function))},
                     {CompileAs(first, type), CompileAs(call.arguments[1], type)}, expression);
    }
  }

  Step CompileCondition(const Expression& condition) const {
    return CompileAs(condition, arrow::boolean());
  }

 private:
  Step CompileAs(const Expression& expression, const ArrowType& type) const {
    const DataType own = ResultType(expression, schema_);
    if (ToArrow(own)->Equals(type)) return Compile(expression);
    if (const auto* literal = As<Literal>(expression)) return Constant(ConstantAs(*literal, type));
    return Then(Compile(expression), ForComparison(own, type));
  }

  static Datum ConstantAs(const Literal& literal, const ArrowType& type) {
    return ForComparison(literal.type, type)({ToScalar(literal.value, literal.type)});
  }

  ArrowType ComparedTypeOf(const std::vector<Expression>& operands) const {
    std::vector<DataType> types;
    for (const Expression& operand : operands) types.push_back(ResultType(operand, schema_));
    return ComparedType(std::move(types));
  }

  Step CompileBuiltin(const Expression& expression, const Call& call) const {
    std::vector<Step> steps;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const Step step = Compile(call.arguments[i]);
      const auto& conversion = call.binding->conversions[i];
      steps.push_back(conversion ? Apply(*conversion, {step}, expression) : step);
    }
    return Apply(call.binding->result, std::move(steps), expression);
  }

  /// AND or OR, from left to right. An operand cannot fail for a row that is already decided.
  Step CompileChain(const Call& call) const {
    std::vector<Step> steps;
    for (const Expression& argument : call.arguments) steps.push_back(CompileCondition(argument));
    const bool can_fail = std::ranges::any_of(steps, &Step::can_fail);
    return {[steps = std::move(steps), kernel = KernelFor(call.function),
             is_or = call.function == Function::kOr](const Rows& rows) {
              Datum result = steps.front().run(rows);
              for (const Step& step : std::span(steps).subspan(1)) {
                const Rows open =
                    step.can_fail ? Only(rows, Not(IsTrue(is_or ? result : Not(result)))) : rows;
                result = CallKernel(kernel, {result, step.run(open)});
              }
              return result;
            },
            can_fail};
  }

  Step CompileIn(const Call& call) const {
    const ArrowType type = ComparedTypeOf(call.arguments);
    const auto candidates = Unwrap(arrow::MakeBuilder(type));
    for (size_t i = 1; i < call.arguments.size(); ++i) {
      Check(candidates->AppendScalar(*ConstantAs(*As<Literal>(call.arguments[i]), type).scalar()));
    }
    const arrow::compute::SetLookupOptions options(Unwrap(candidates->Finish()),
                                                   arrow::compute::SetLookupOptions::EMIT_NULL);
    return Then(CompileAs(call.arguments.front(), type), [options](const Operands& operands) {
      return CallKernel("is_in", operands, &options);
    });
  }

  const Schema& schema_;
};

Evaluator ToEvaluator(Step step) {
  return [run = std::move(step.run), all = Datum(true)](const arrow::RecordBatch& batch) {
    return ToArray(run({batch, all}), batch.num_rows());
  };
}

}  // namespace

Evaluator Compile(const Expression& expression, const Schema& schema) {
  return ToEvaluator(Compiler(schema).Compile(expression));
}

Evaluator CompileCondition(const Expression& predicate, const Schema& schema) {
  return ToEvaluator(Compiler(schema).CompileCondition(predicate));
}

Expression Fold(const Expression& constant) {
  const DataType type = ResultType(constant, {});
  if (FamilyOf(type) == TypeFamily::kNested) return constant;
  try {
    const auto row = arrow::RecordBatch::Make(arrow::schema({}), 1, arrow::ArrayVector());
    return Lit(ValueAt(*Compile(constant, {})(*row), 0), type);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData) throw;
    return constant;
  }
}

}  // namespace tailrace
