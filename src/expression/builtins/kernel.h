#pragma once

#include <arrow/array/data.h>
#include <arrow/buffer_builder.h>
#include <arrow/datum.h>
#include <arrow/util/bit_util.h>

#include <cstring>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "core/arrays.h"
#include "core/arrow_bridge.h"
#include "expression/builtin.h"

// What kernels are made from: Arrow's own, or a function of one row where Flink's meaning differs.
namespace tailrace {

using arrow::Datum;

Kernel ArrowKernel(std::string name);
/// Arrow's cast, which fails if a value would change, unless it becomes a float.
Datum ArrowCast(const Datum& values, const std::shared_ptr<arrow::DataType>& type);
/// A scalar is repeated.
ArrayPtr ToArray(const Datum& values, int64_t length);
/// The length of the arrays among them. Nothing if all are scalars.
std::optional<int64_t> LengthOf(const Operands& operands);
/// For a kernel that takes and gives only arrays.
Kernel OnArrays(std::function<ArrayPtr(const arrow::ArrayVector&)> kernel);
/// True where the condition is, and false where it is false or NULL.
Datum IsTrue(const Datum& condition);
Datum Not(const Datum& condition);

/// For a function whose arguments from `first` on, such as a pattern, are worth preparing once.
/// `prepare` gets their values, none of them NULL. If they are constants that happens now, so that
/// a mistake in them is reported at once. Otherwise it happens whenever they change.
Implementation Prepared(const Binder& call, size_t first, const DataType& type,
                        std::function<Kernel(const std::vector<Value>&)> prepare);

namespace rows {

/// The rows of one call: how many there are, and which have a value.
class Frame {
 public:
  explicit Frame(const Operands& operands);

  int64_t length() const { return length_; }
  bool IsValid(int64_t row) const { return arrow::bit_util::GetBit(valid_, row); }
  void SetNull(int64_t row) { arrow::bit_util::ClearBit(valid_, row); }

  Datum Finish(const std::shared_ptr<arrow::DataType>& type, arrow::BufferVector buffers) const;

 private:
  bool is_scalar_;
  int64_t length_;
  std::shared_ptr<arrow::Buffer> validity_;
  uint8_t* valid_;
};

/// As an array of at least one row: integers, dates and times as 64 bits, and floats as doubles.
std::shared_ptr<arrow::ArrayData> Widen(const Datum& values);

template <typename T>
class Reader {
 public:
  explicit Reader(const Datum& values)
      : data_(Widen(values)),
        mask_(values.is_scalar() ? 0 : -1),
        offset_(data_->offset),
        values_(data_->GetValues<uint8_t>(1, 0)),
        text_(data_->buffers.size() > 2 ? data_->GetValues<char>(2, 0) : nullptr) {}

  T operator[](int64_t row) const {
    const int64_t at = offset_ + (row & mask_);
    if constexpr (std::is_same_v<T, bool>) {
      return arrow::bit_util::GetBit(values_, at);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      const auto begin = Load<int32_t>(at);
      return {text_ + begin, static_cast<size_t>(Load<int32_t>(at + 1) - begin)};
    } else {
      return Load<T>(at);
    }
  }

 private:
  template <typename Stored>
  Stored Load(int64_t at) const {
    Stored value;
    std::memcpy(&value, values_ + (at * sizeof value), sizeof value);
    return value;
  }

  std::shared_ptr<arrow::ArrayData> data_;
  int64_t mask_;
  int64_t offset_;
  const uint8_t* values_;
  const char* text_;
};

std::shared_ptr<arrow::Buffer> Allocate(int64_t bytes);
/// The reverse of `Widen`.
Datum FinishFixed(const Frame& frame, std::shared_ptr<arrow::Buffer> values,
                  const std::shared_ptr<arrow::DataType>& type);

template <typename T>
class Writer {
 public:
  explicit Writer(int64_t length)
      : buffer_(Allocate(length * static_cast<int64_t>(sizeof(T)))),
        values_(buffer_->mutable_data_as<T>()) {}

  void Set(int64_t row, T value) {
    if constexpr (std::is_same_v<T, bool>) {
      arrow::bit_util::SetBitTo(reinterpret_cast<uint8_t*>(values_), row, value);
    } else {
      values_[row] = value;
    }
  }

  Datum Finish(const Frame& frame, const std::shared_ptr<arrow::DataType>& type) {
    return FinishFixed(frame, std::move(buffer_), type);
  }

 private:
  std::shared_ptr<arrow::Buffer> buffer_;
  T* values_;
};

/// Takes its rows in order.
template <>
class Writer<std::string_view> {
 public:
  explicit Writer(int64_t length);

  void Set(int64_t row, std::string_view value);
  Datum Finish(const Frame& frame, const std::shared_ptr<arrow::DataType>& type);

 private:
  std::shared_ptr<arrow::Buffer> offsets_;
  arrow::BufferBuilder text_;
};

template <typename T>
struct Stored : std::type_identity<T> {};
template <>
struct Stored<std::string> : std::type_identity<std::string_view> {};
template <typename T>
struct Stored<std::optional<T>> : Stored<T> {};

template <typename Function, typename Result, typename... Inputs, size_t... kIndexes>
Datum Map(const Function& function, Result (Function::* /*signature*/)(Inputs...) const,
          std::index_sequence<kIndexes...> /*indexes*/, const Operands& operands,
          const std::shared_ptr<arrow::DataType>& type) {
  using Output = Stored<Result>::type;
  Frame frame(operands);
  const std::tuple readers{Reader<Inputs>(operands[kIndexes])...};
  Writer<Output> writer(frame.length());
  for (int64_t row = 0, length = frame.length(); row < length; ++row) {
    if (!frame.IsValid(row)) {
      writer.Set(row, Output());
      continue;
    }
    const Result result = function(std::get<kIndexes>(readers)[row]...);
    if constexpr (requires { result.has_value(); }) {
      if (!result.has_value()) frame.SetNull(row);
      writer.Set(row, result.has_value() ? Output(*result) : Output());
    } else {
      writer.Set(row, result);
    }
  }
  return writer.Finish(frame, type);
}

template <typename Function, typename Result, typename... Inputs>
constexpr auto IndexesOf(Result (Function::* /*signature*/)(Inputs...) const) {
  return std::index_sequence_for<Inputs...>();
}

}  // namespace rows

/// Calls a lambda for each row in which no operand is NULL. It takes and gives `bool`, `int64_t`
/// (any integer, date or time), `double` (any float), `Int128` (a decimal's digits) or text, and
/// may give an optional one.
template <typename Function>
Implementation EachRow(const DataType& type, Function function) {
  return {type, [function = std::move(function), stored = ToArrow(type)](const Operands& operands) {
            constexpr auto kSignature = &Function::operator();
            return rows::Map(function, kSignature, rows::IndexesOf(kSignature), operands, stored);
          }};
}

inline Implementation Fallible(Implementation implementation, bool can_fail = true) {
  implementation.can_fail = can_fail;
  return implementation;
}

/// Gives its first operand.
Implementation Unchanged(const DataType& type);

/// Gives the kernel these as its last operands, if the call has fewer than `count`.
Implementation WithDefaults(Implementation implementation, size_t count,
                            const std::vector<Value>& defaults);

[[noreturn]] void FailOverflow(const DataType& type);

}  // namespace tailrace
