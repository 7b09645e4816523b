#include "expression/evaluator.h"

#include <arrow/array.h>
#include <arrow/array/builder_base.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;
/// Gives an array, or a scalar that stands for every row.
using Step = std::function<arrow::Datum(const arrow::RecordBatch&)>;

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
ArrowType CommonType(std::vector<DataType> types) {
  std::erase(types, DataType::Null());
  if (types.empty()) return arrow::boolean();
  const auto any = [&](TypeFamily family) {
    return std::ranges::find(types, family, FamilyOf) != types.end();
  };
  if (any(TypeFamily::kFloat)) return arrow::float64();
  if (any(TypeFamily::kExactNumber)) return CommonExactType(types);
  if (any(TypeFamily::kBinary)) return arrow::binary();
  if (any(TypeFamily::kTime)) return ToArrow(DataType::Time(6));
  if (types.front().id() == DataType::Id::kTimestampLtz) return ToArrow(DataType::TimestampLtz());
  return ToArrow(any(TypeFamily::kTimestamp) ? DataType::Timestamp() : types.front());
}

arrow::Datum CastTo(const arrow::Datum& value, const ArrowType& type) {
  if (value.type()->Equals(type)) return value;
  // Arrow rounds correctly from text to a float, and not from a decimal.
  if (arrow::is_decimal(value.type()->id()) && arrow::is_floating(type->id())) {
    return CastTo(CastTo(value, arrow::utf8()), type);
  }
  auto options = arrow::compute::CastOptions::Safe(type);
  options.allow_float_truncate = true;  // As in SQL, a large integer beside a float is rounded.
  return Unwrap(arrow::compute::Cast(value, options));
}

std::string KernelFor(Function function) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"equal", "not_equal", "less", "less_equal", "greater",
                                       "greater_equal", "and_kleene", "or_kleene"});
  return std::string(kNames.at(static_cast<size_t>(function)));
}

class Compiler {
 public:
  explicit Compiler(const Schema& schema) : schema_(schema) {}

  Step Compile(const Expression& expression, const ArrowType& type) const {
    if (const auto* literal = As<Literal>(expression)) {
      return [constant = ConstantOf(*literal, type)](const auto&) { return constant; };
    }
    if (const auto* column = As<ColumnRef>(expression)) {
      return [index = IndexOf(schema_, column->name), type](const arrow::RecordBatch& batch) {
        return CastTo(batch.column_data(index), type);
      };
    }
    return CompileCall(*As<Call>(expression));
  }

 private:
  static arrow::Datum ConstantOf(const Literal& literal, const ArrowType& type) {
    return CastTo(ToScalar(literal.value, literal.type), type);
  }

  static Step Apply(std::string kernel, Step operand) {
    return [kernel = std::move(kernel), operand = std::move(operand)](const auto& batch) {
      return CallKernel(kernel, {operand(batch)});
    };
  }

  static Step IsTrue(Step operand) {
    return [operand = std::move(operand)](const auto& batch) {
      return CallKernel("coalesce", {operand(batch), arrow::Datum(false)});
    };
  }

  ArrowType CommonTypeOf(const std::vector<Expression>& operands) const {
    std::vector<DataType> types;
    for (const Expression& operand : operands) types.push_back(ResultType(operand, schema_));
    return CommonType(std::move(types));
  }

  Step CompileCall(const Call& call) const {
    const Expression& first = call.arguments.front();
    switch (call.function) {
      case Function::kNot:
        return Apply("invert", Compile(first, arrow::boolean()));
      case Function::kIsNull:
        return Apply("is_null", Compile(first, ToArrow(ResultType(first, schema_))));
      case Function::kIsTrue:
        return IsTrue(Compile(first, arrow::boolean()));
      case Function::kIsFalse:
        return IsTrue(Apply("invert", Compile(first, arrow::boolean())));
      case Function::kIn:
        return CompileIn(call);
      default:
        return CompileChain(call);
    }
  }

  /// Applies a binary kernel from left to right.
  Step CompileChain(const Call& call) const {
    const ArrowType type = CommonTypeOf(call.arguments);
    std::vector<Step> operands;
    for (const Expression& argument : call.arguments) operands.push_back(Compile(argument, type));
    return [kernel = KernelFor(call.function), operands = std::move(operands)](const auto& batch) {
      arrow::Datum result = operands.front()(batch);
      for (size_t i = 1; i < operands.size(); ++i) {
        result = CallKernel(kernel, {result, operands[i](batch)});
      }
      return result;
    };
  }

  Step CompileIn(const Call& call) const {
    const ArrowType type = CommonTypeOf(call.arguments);
    const auto candidates = Unwrap(arrow::MakeBuilder(type));
    for (size_t i = 1; i < call.arguments.size(); ++i) {
      Check(candidates->AppendScalar(*ConstantOf(*As<Literal>(call.arguments[i]), type).scalar()));
    }
    const arrow::compute::SetLookupOptions options(Unwrap(candidates->Finish()),
                                                   arrow::compute::SetLookupOptions::EMIT_NULL);
    return [options, operand = Compile(call.arguments.front(), type)](const auto& batch) {
      return CallKernel("is_in", {operand(batch)}, &options);
    };
  }

  const Schema& schema_;
};

Evaluator CompileAs(const Expression& expression, const Schema& schema, const ArrowType& type) {
  return [step = Compiler(schema).Compile(expression, type)](const arrow::RecordBatch& batch) {
    const arrow::Datum result = step(batch);
    if (result.is_array()) return result.make_array();
    return Unwrap(arrow::MakeArrayFromScalar(*result.scalar(), batch.num_rows()));
  };
}

}  // namespace

Evaluator Compile(const Expression& expression, const Schema& schema) {
  return CompileAs(expression, schema, ToArrow(ResultType(expression, schema)));
}

Evaluator CompileCondition(const Expression& predicate, const Schema& schema) {
  return CompileAs(predicate, schema, arrow::boolean());
}

}  // namespace tailrace
