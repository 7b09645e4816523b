#include "files/trial/draw.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_generate.h>

#include <cmath>
#include <cstring>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "files/format/spelling.h"

namespace tailrace::files {
namespace {

using Id = DataType::Id;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using Wide = __uint128_t;

/// SplitMix64, whose numbers can be had in any order.
uint64_t Random(uint64_t seed, uint64_t index) {
  uint64_t bits = seed + ((index + 1) * 0x9E3779B97F4A7C15);
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// From 0 to `most`, both included.
uint64_t UpTo(uint64_t random, uint64_t most) { return (random * (Wide{most} + 1)) >> 64; }

double Fraction(uint64_t random) { return static_cast<double>(random >> 11) * 0x1p-53; }

/// Turns each byte into a hexadecimal digit.
uint64_t ToDigits(uint64_t word) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  word &= 0x0F * kEachByte;
  const uint64_t is_letter = ((word + (6 * kEachByte)) >> 4) & kEachByte;
  return word + ('0' * kEachByte) + (is_letter * ('a' - '0' - 10));
}

template <typename T, typename ValueOf>
BufferPtr Fill(int64_t first, int64_t count, ValueOf value_of) {
  BufferPtr buffer = Unwrap(arrow::AllocateBuffer(count * static_cast<int64_t>(sizeof(T)), Pool()));
  T* const values = buffer->mutable_data_as<T>();
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(value_of(first + i));
  return buffer;
}

/// Each bit is unset with the chance `rate`.
BufferPtr RandomBits(const Draw& draw, double rate) {
  BufferPtr bits = Unwrap(arrow::AllocateEmptyBitmap(draw.count, Pool()));
  int64_t row = draw.first;
  arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, draw.count,
                                        [&] { return Fraction(Random(draw.seed, row++)) >= rate; });
  return bits;
}

ArrayPtr ArrayOf(const DataType& type, int64_t count, arrow::BufferVector buffers) {
  buffers.insert(buffers.begin(), nullptr);
  return arrow::MakeArray(arrow::ArrayData::Make(ToArrow(type), count, std::move(buffers), 0));
}

template <typename T, typename ValueOf>
ArrayPtr Column(const DataType& type, const Draw& draw, ValueOf value_of) {
  return ArrayOf(type, draw.count, {Fill<T>(draw.first, draw.count, value_of)});
}

/// For any type that Arrow keeps as an integer.
template <typename ValueOf>
ArrayPtr IntegerColumn(const DataType& type, const Draw& draw, ValueOf value_of) {
  const int width = ToArrow(type)->byte_width();
  if (width == 1) return Column<int8_t>(type, draw, value_of);
  if (width == 2) return Column<int16_t>(type, draw, value_of);
  return width == 4 ? Column<int32_t>(type, draw, value_of) : Column<int64_t>(type, draw, value_of);
}

}  // namespace

Draw Draw::Fork(uint64_t purpose) const { return {Random(~seed, purpose), first, count, zone}; }

ArrayPtr Draw::Sequence(int64_t start) const {
  return Column<int64_t>(DataType::Int64(), *this, [=](int64_t row) { return start + row; });
}

ArrayPtr Draw::Flags() const { return ArrayOf(DataType::Bool(), count, {RandomBits(*this, 0.5)}); }

ArrayPtr Draw::Integers(const DataType& type, Range<int64_t> range) const {
  const auto least = static_cast<uint64_t>(range.first);
  return IntegerColumn(type, *this, [least, span = range.second - least, own = seed](int64_t row) {
    return least + UpTo(Random(own, row), span);
  });
}

ArrayPtr Draw::Decimals(const DataType& type, Range<__int128_t> unscaled) const {
  const auto least = static_cast<Wide>(unscaled.first);
  const Wide span = unscaled.second - least;
  return Column<Wide>(type, *this, [&](int64_t row) {
    const uint64_t random = Random(seed, row);
    if (span <= UINT64_MAX) return least + UpTo(random, static_cast<uint64_t>(span));
    return least + (((Wide{random} << 64) | Random(random, 0)) % (span + 1));
  });
}

ArrayPtr Draw::Floats(const DataType& type, Range<double> range) const {
  const auto value_of = [range, own = seed](int64_t row) {
    const double share = Fraction(Random(own, row));
    return std::clamp(((1 - share) * range.first) + (share * range.second), range.first,
                      range.second);
  };
  return type.id() == Id::kFloat32 ? Column<float>(type, *this, value_of)
                                   : Column<double>(type, *this, value_of);
}

ArrayPtr Draw::Bytes(const DataType& type, int64_t length, bool varies) const {
  const bool is_text = FamilyOf(type) == TypeFamily::kText;
  // Whole words are written, and the next value overwrites what is too much.
  const BufferPtr data = Unwrap(arrow::AllocateBuffer((count * length) + 8, Pool()));
  uint8_t* const bytes = data->mutable_data();
  int64_t end = 0;
  const BufferPtr offsets = Fill<int32_t>(first - 1, count + 1, [&](int64_t row) {
    if (row < first) return end;
    const uint64_t own = Random(seed, row);
    const int64_t size = varies ? 1 + static_cast<int64_t>(UpTo(own, length - 1)) : length;
    for (int64_t done = 0; done < size; done += 8) {
      const uint64_t word = is_text ? ToDigits(Random(own, done)) : Random(own, done);
      std::memcpy(bytes + end + done, &word, sizeof(word));
    }
    return end += size;
  });
  if (type.id() == Id::kFixedSizeBinary) return ArrayOf(type, count, {data});
  return ArrayOf(type, count, {offsets, data});
}

ArrayPtr Draw::Times(const DataType& type, Duration past) const {
  constexpr std::chrono::microseconds kMicro(1);
  int64_t now = std::chrono::system_clock::now().time_since_epoch() / kMicro;
  if (type.id() != Id::kTimestampLtz) now = zone.ToWallClock({now}).value().micros;
  if (type.id() == Id::kDate) return Integers(type, {now / kMicrosPerDay, now / kMicrosPerDay});
  if (type.id() == Id::kTime) now %= kMicrosPerDay;
  const auto step = static_cast<int64_t>(std::pow(10, std::max(6 - type.precision(), 0)));
  const int64_t ticks_per_step = step * TicksPerSecond(*ToArrow(type)) / kMicrosPerSecond;
  return IntegerColumn(type, *this,
                       [&, newest = now / step, span = past / kMicro / step](int64_t row) {
                         return (newest - UpTo(Random(seed, row), span)) * ticks_per_step;
                       });
}

ArrayPtr Draw::WithNulls(const ArrayPtr& values, double rate) const {
  const auto data = values->data()->Copy();
  data->buffers[0] = RandomBits(Fork(0), rate);
  data->null_count = arrow::kUnknownNullCount;
  return arrow::MakeArray(data);
}

}  // namespace tailrace::files
