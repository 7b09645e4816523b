// Each decoder here is one loop, put together from a function that reads the server's value and
// one that fits it to the declared type.

#include <bit>
#include <cmath>
#include <limits>

#include "core/bytes.h"
#include "core/text.h"
#include "postgres/codec/column_decoder.h"
#include "postgres/codec/numeric.h"
#include "postgres/codec/temporal.h"

namespace tailrace::postgres {
namespace {

using Decoder = std::unique_ptr<ColumnDecoder>;
using Id = DataType::Id;

constexpr Misfit kOutOfRange{"a value that is out of range", true};

template <typename T, typename Convert>
class FixedWidthDecoder final : public ColumnDecoder {
 public:
  FixedWidthDecoder(const DataType& declared, Convert convert)
      : ColumnDecoder(declared), convert_(std::move(convert)) {}

 private:
  void AppendValues(CellColumn cells) override {
    T* const out = values_.Extend(cells.size());
    for (int64_t row = 0; row < cells.size(); ++row) {
      out[row] = cells[row].has_value() ? convert_(cells[row].bytes()) : T{};
    }
  }

  void FinishValues(arrow::ArrayData& array) override { array.buffers.push_back(values_.Finish()); }

  Convert convert_;
  ColumnBuffer<T> values_;
};

class BoolDecoder final : public ColumnDecoder {
 public:
  using ColumnDecoder::ColumnDecoder;

 private:
  void AppendValues(CellColumn cells) override {
    Check(values_.Reserve(cells.size()));
    int64_t row = 0;
    values_.UnsafeAppend<false>(cells.size(), [&] {
      const Cell& cell = cells[row++];
      return cell.size == 1 && (*cell.data == 1 || *cell.data == 't');  // Either format.
    });
  }

  void FinishValues(arrow::ArrayData& array) override {
    array.buffers.push_back(Unwrap(values_.Finish(false)));
  }

  arrow::TypedBufferBuilder<bool> values_;
};

template <typename Convert>
Decoder Make(const DataType& declared, Convert convert) {
  using T = std::invoke_result_t<Convert, std::string_view>;
  return std::make_unique<FixedWidthDecoder<T, Convert>>(declared, std::move(convert));
}

template <typename T>
T Binary(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) FailMalformed("a value of the wrong size");
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    return std::bit_cast<T>(LoadBigEndian<Bits>(bytes.data()));
  } else {
    return LoadBigEndian<T>(bytes.data());
  }
}

template <typename T>
T Text(std::string_view text) {
  const auto number = ParseNumber<T>(text);
  if (!number) FailMalformed("an unreadable number");
  return *number;
}

/// Gives a function a type of its own, so that loops inline it.
template <auto kFunction>
constexpr auto kInlined = [](std::string_view bytes) { return kFunction(bytes); };

template <typename T, typename Read>
Decoder MakeInteger(const DataType& declared, Read read) {
  return Make(declared, [read](std::string_view bytes) {
    const auto value = read(bytes);
    const Int128 wide = value;
    if (wide < std::numeric_limits<T>::min() || wide > std::numeric_limits<T>::max()) {
      Refuse(kOutOfRange);
    }
    return static_cast<T>(value);
  });
}

template <typename Read>
Decoder MakeInteger(const DataType& declared, Read read) {
  if (declared.id() == Id::kInt8) return MakeInteger<int8_t>(declared, read);
  if (declared.id() == Id::kInt16) return MakeInteger<int16_t>(declared, read);
  if (declared.id() == Id::kInt32) return MakeInteger<int32_t>(declared, read);
  return MakeInteger<int64_t>(declared, read);
}

template <typename Read>
Decoder FromInteger(const DataType& declared, Read read) {
  if (declared.id() != Id::kDecimal) return MakeInteger(declared, read);
  return Make(declared, [read, bound = kPowersOfTen[declared.precision() - declared.scale()],
                         factor = kPowersOfTen[declared.scale()]](std::string_view bytes) {
    const Int128 value = read(bytes);
    if (value >= bound || value <= -bound) Refuse(kOutOfRange);
    return value * factor;
  });
}

Decoder MakeExactNumber(const Conversion& conversion) {
  const DataType& declared = conversion.declared;
  const bool is_binary = conversion.format == Format::kBinary;
  if (conversion.source.scalar == Scalar::kNumeric) {
    const bool to_decimal = declared.id() == Id::kDecimal;
    const DecimalShape shape{to_decimal ? declared.precision() : DataType::kMaxDecimalPrecision,
                             declared.scale()};
    const auto read = [shape, parse = is_binary ? ParseBinaryNumeric : ParseTextNumeric](
                          std::string_view bytes) { return parse(bytes, shape); };
    return to_decimal ? Make(declared, read) : MakeInteger(declared, read);
  }
  if (!is_binary) return FromInteger(declared, kInlined<Text<int64_t>>);
  switch (conversion.source.scalar) {
    case Scalar::kInt2:
      return FromInteger(declared, kInlined<Binary<int16_t>>);
    case Scalar::kInt4:
      return FromInteger(declared, kInlined<Binary<int32_t>>);
    case Scalar::kOid:
      return FromInteger(declared, kInlined<Binary<uint32_t>>);
    default:
      return FromInteger(declared, kInlined<Binary<int64_t>>);
  }
}

template <typename T, typename Read>
Decoder MakeFloat(const DataType& declared, Read read) {
  return Make(declared, [read](std::string_view bytes) {
    const auto value = read(bytes);
    // One NaN, since text format does not keep the bits of the others.
    if (std::isnan(value)) return std::numeric_limits<T>::quiet_NaN();
    if (static_cast<T>(value) != value) Refuse({"a number that needs 64 bits", true});
    return static_cast<T>(value);
  });
}

template <typename Source>
Decoder FromFloat(const Conversion& conversion) {
  const auto make = [&](auto read) {
    return conversion.declared.id() == Id::kFloat32 ? MakeFloat<float>(conversion.declared, read)
                                                    : MakeFloat<double>(conversion.declared, read);
  };
  return conversion.format == Format::kBinary ? make(kInlined<Binary<Source>>)
                                              : make(kInlined<Text<Source>>);
}

/// Converts microseconds to the unit that Arrow uses for a declared precision.
class Ticks {
 public:
  explicit Ticks(int precision)
      : precision_(precision),
        finest_(static_cast<int64_t>(kPowersOfTen[std::max(0, 6 - precision)])),
        unit_(static_cast<int64_t>(kPowersOfTen[size_t{3} * (std::max(0, 6 - precision) / 3)])) {}

  int64_t operator()(int64_t micros) const {
    if (precision_ == 6) return micros;
    if (precision_ > 6) {
      if (__builtin_mul_overflow(micros, 1000, &micros)) Refuse(kOutOfRange);
      return micros;
    }
    if (micros % finest_ != 0) Refuse({"a finer fraction of a second", true});
    return micros / unit_;
  }

 private:
  int precision_;
  int64_t finest_;
  int64_t unit_;
};

template <typename Read>
Decoder MakeTime(const DataType& declared, Read read) {
  const auto ticks = [read, scale = Ticks(declared.precision())](std::string_view bytes) {
    return scale(read(bytes));
  };
  if (declared.id() != Id::kTime || declared.precision() > 3) return Make(declared, ticks);
  return Make(declared,
              [ticks](std::string_view bytes) { return static_cast<int32_t>(ticks(bytes)); });
}

template <typename Read>
Decoder MakeTimestamp(const Conversion& conversion, Read read) {
  const bool is_instant = conversion.source.scalar == Scalar::kTimestampTz;
  if (is_instant == (conversion.declared.id() == Id::kTimestampLtz)) {
    return MakeTime(conversion.declared, read);
  }
  return MakeTime(conversion.declared, [read, is_instant, zone = conversion.zone](auto bytes) {
    if (is_instant) {
      if (const auto wall_clock = zone.ToWallClock({read(bytes)})) return wall_clock->micros;
      Refuse(kTimestampTooLate);
    }
    if (const auto instant = zone.ToInstant({read(bytes)})) return instant->micros;
    Refuse({"a time that table.local-time-zone skips or repeats", true});
  });
}

}  // namespace

Decoder MakeFixedWidthDecoder(const Conversion& conversion) {
  const DataType& declared = conversion.declared;
  const bool is_text = conversion.format == Format::kText;
  switch (conversion.source.scalar) {
    case Scalar::kBool:
      return std::make_unique<BoolDecoder>(declared);
    case Scalar::kFloat4:
      return FromFloat<float>(conversion);
    case Scalar::kFloat8:
      return FromFloat<double>(conversion);
    case Scalar::kDate:
      if (is_text) return Make(declared, kInlined<DateFromText>);
      return Make(declared, [](std::string_view b) { return DateFromBinary(Binary<int32_t>(b)); });
    case Scalar::kTime:
      if (is_text) return MakeTime(declared, kInlined<TimeFromText>);
      return MakeTime(declared, [](auto b) { return TimeFromBinary(Binary<int64_t>(b)); });
    case Scalar::kTimestamp:
    case Scalar::kTimestampTz:
      if (is_text) return MakeTimestamp(conversion, kInlined<TimestampFromText>);
      return MakeTimestamp(conversion,
                           [](auto b) { return TimestampFromBinary(Binary<int64_t>(b)); });
    default:
      return MakeExactNumber(conversion);
  }
}

}  // namespace tailrace::postgres
