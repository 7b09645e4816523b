#include "expression/builtins/kernel.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/scalar.h>
#include <arrow/util/bitmap_ops.h>

#include "core/fail.h"

namespace tailrace {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;
using Preparer = std::function<Kernel(const std::vector<Value>&)>;

std::shared_ptr<arrow::ArrayData> Relabel(const arrow::ArrayData& values, ArrowType type) {
  auto copy = values.Copy();
  copy->type = std::move(type);
  return copy;
}

/// How `Widen` holds values of this type.
ArrowType WideType(const ArrowType& type) {
  if (type->id() == arrow::Type::FLOAT) return arrow::float64();
  if (type->id() == arrow::Type::FIXED_SIZE_BINARY) return arrow::binary();
  return type->byte_width() > 0 && type->byte_width() < 8 ? arrow::int64() : type;
}

/// Arrow casts between integers, but not from a 32-bit date or time to a wider integer.
ArrowType PlainType(const ArrowType& type) {
  const bool is_temporal = type->id() == arrow::Type::DATE32 || type->id() == arrow::Type::TIME32;
  return is_temporal ? arrow::int32() : type;
}

Kernel PrepareUnlessNull(const Preparer& prepare, const std::vector<Value>& values,
                         const DataType& type) {
  if (std::ranges::none_of(values, &Value::is_null)) return prepare(values);
  return [null = Datum(ToScalar(Value(), type))](const Operands&) { return null; };
}

/// Calls a kernel for each run of rows that agree on the operands from `first` on.
ArrayPtr MapRuns(const arrow::ArrayVector& operands, size_t first, const DataType& type,
                 const Preparer& prepare) {
  const auto values_at = [&](int64_t row) {
    std::vector<Value> values;
    for (size_t i = first; i < operands.size(); ++i) values.push_back(ValueAt(*operands[i], row));
    return values;
  };
  const int64_t length = operands.front()->length();
  arrow::ArrayVector parts{Unwrap(arrow::MakeEmptyArray(ToArrow(type)))};
  for (int64_t begin = 0, end = 0; begin < length; begin = end) {
    const std::vector<Value> values = values_at(begin);
    while (end < length && values_at(end) == values) ++end;
    Operands run;
    for (const ArrayPtr& operand : operands) run.emplace_back(operand->Slice(begin, end - begin));
    try {
      parts.push_back(ToArray(PrepareUnlessNull(prepare, values, type)(run), end - begin));
    } catch (const Error& error) {
      throw Error(ErrorKind::kData, error.what());
    }
  }
  return Unwrap(arrow::Concatenate(parts, Pool()));
}

}  // namespace

Kernel ArrowKernel(std::string name) {
  return [name = std::move(name)](const Operands& operands) { return CallKernel(name, operands); };
}

Datum ArrowCast(const Datum& values, const ArrowType& type) {
  if (values.type()->Equals(type)) return values;
  auto options = arrow::compute::CastOptions::Safe(type);
  options.allow_float_truncate = true;
  return CallKernel("cast", {values}, &options);
}

ArrayPtr ToArray(const Datum& values, int64_t length) {
  if (values.is_array()) return values.make_array();
  return Unwrap(arrow::MakeArrayFromScalar(*values.scalar(), length, Pool()));
}

std::optional<int64_t> LengthOf(const Operands& operands) {
  const auto array = std::ranges::find_if(operands, &Datum::is_array);
  return array == operands.end() ? std::nullopt : std::optional(array->length());
}

Kernel OnArrays(std::function<ArrayPtr(const arrow::ArrayVector&)> kernel) {
  return [kernel = std::move(kernel)](const Operands& operands) -> Datum {
    const auto length = LengthOf(operands);
    arrow::ArrayVector arrays;
    for (const Datum& operand : operands) arrays.push_back(ToArray(operand, length.value_or(1)));
    const ArrayPtr result = kernel(arrays);
    if (length) return result;
    return Unwrap(result->GetScalar(0));
  };
}

Datum IsTrue(const Datum& condition) {
  if (condition.null_count() == 0) return condition;
  return CallKernel("and_kleene", {condition, CallKernel("is_valid", {condition})});
}

Datum Not(const Datum& condition) { return CallKernel("invert", {condition}); }

Implementation Prepared(const Binder& call, size_t first, const DataType& type, Preparer prepare) {
  std::vector<Value> constants;
  for (size_t i = first; i < call.size(); ++i) {
    if (const Value* constant = call.Constant(i)) constants.push_back(*constant);
  }
  if (first + constants.size() == call.size())
    return {type, PrepareUnlessNull(prepare, constants, type)};
  const Kernel by_runs = OnArrays([=, prepare = std::move(prepare)](const auto& operands) {
    return MapRuns(operands, first, type, prepare);
  });
  return {.type = type, .kernel = by_runs, .can_fail = true};
}

Implementation Unchanged(const DataType& type) {
  return {type, [](const Operands& operands) { return operands.front(); }};
}

Implementation WithDefaults(Implementation implementation, size_t count,
                            const std::vector<Value>& defaults) {
  Operands last;
  for (const Value& value : defaults) last.emplace_back(ToScalar(value, TypeOf(value)));
  implementation.kernel = [=, kernel = std::move(implementation.kernel)](Operands operands) {
    operands.insert(operands.end(), last.end() - static_cast<int>(count - operands.size()),
                    last.end());
    return kernel(operands);
  };
  return implementation;
}

void FailOverflow(const DataType& type) {
  Fail(ErrorKind::kData, "The result overflows {}. Cast an operand to a type with more room.",
       type.ToString());
}

namespace rows {

Frame::Frame(const Operands& operands)
    : is_scalar_(!LengthOf(operands)),
      length_(LengthOf(operands).value_or(1)),
      validity_(Allocate(arrow::bit_util::BytesForBits(length_))),
      valid_(validity_->mutable_data()) {
  std::memset(valid_, 0xFF, validity_->size());
  for (const Datum& operand : operands) {
    if (operand.null_count() == 0) continue;
    if (operand.null_count() == operand.length()) {
      std::memset(valid_, 0, validity_->size());
    } else {
      const arrow::ArrayData& values = *operand.array();
      arrow::internal::BitmapAnd(valid_, 0, values.buffers[0]->data(), values.offset, length_, 0,
                                 valid_);
    }
  }
}

Datum Frame::Finish(const ArrowType& type, arrow::BufferVector buffers) const {
  buffers.insert(buffers.begin(), validity_);
  auto values = arrow::ArrayData::Make(type, length_, std::move(buffers));
  if (values->GetNullCount() == 0) values->buffers[0] = nullptr;
  if (is_scalar_) return Unwrap(arrow::MakeArray(values)->GetScalar(0));
  return values;
}

std::shared_ptr<arrow::ArrayData> Widen(const Datum& values) {
  const ArrowType wide = WideType(values.type());
  auto array = values.is_array() ? values.array() : ToArray(values, 1)->data();
  if (wide->Equals(array->type)) return array;
  return ArrowCast(Relabel(*array, PlainType(array->type)), wide).array();
}

std::shared_ptr<arrow::Buffer> Allocate(int64_t bytes) {
  return Unwrap(arrow::AllocateBuffer(bytes, Pool()));
}

Datum FinishFixed(const Frame& frame, std::shared_ptr<arrow::Buffer> values,
                  const ArrowType& type) {
  const Datum wide = frame.Finish(WideType(type), {std::move(values)});
  return ArrowCast(ArrowCast(wide, PlainType(type)), type);
}

Writer<std::string_view>::Writer(int64_t length)
    : offsets_(Allocate((length + 1) * 4)), text_(Pool()) {
  offsets_->mutable_data_as<int32_t>()[0] = 0;
  Check(text_.Reserve(8 * (length + 1)));
}

void Writer<std::string_view>::Set(int64_t row, std::string_view value) {
  if (text_.length() + value.size() > INT32_MAX) {
    Fail(ErrorKind::kData, "The results for one batch of rows take more than 2 GB.");
  }
  if (!value.empty()) Check(text_.Append(value.data(), std::ssize(value)));
  offsets_->mutable_data_as<int32_t>()[row + 1] = static_cast<int32_t>(text_.length());
}

Datum Writer<std::string_view>::Finish(const Frame& frame, const ArrowType& type) {
  return ArrowCast(frame.Finish(WideType(type), {offsets_, Unwrap(text_.Finish())}), type);
}

}  // namespace rows
}  // namespace tailrace
