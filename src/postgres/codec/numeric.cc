#include "postgres/codec/numeric.h"

#include <cstdint>

#include "core/bytes.h"
#include "postgres/codec/cell.h"

namespace tailrace::postgres {
namespace {

constexpr Misfit kNotFinite{"NaN or an infinity"};
constexpr Misfit kTooLarge{"a number that is too large", true};
constexpr Misfit kTooPrecise{"a number with too many decimal places", true};

constexpr size_t kHeaderSize = 8;
constexpr uint16_t kNegative = 0x4000;
constexpr uint32_t kBase = 10'000;

template <typename Magnitude>
void AppendGroups(Magnitude magnitude, bool negative, int scale, std::string& out) {
  std::array<uint16_t, 11> groups{};  // The last one first.
  int count = 0;
  if (const int partial = scale % 4; partial > 0) {
    const auto divisor = static_cast<uint32_t>(kPowersOfTen[partial]);
    groups[count++] = static_cast<uint16_t>((magnitude % divisor) * (kBase / divisor));
    magnitude /= divisor;
  }
  for (; magnitude > 0; magnitude /= kBase)
    groups.at(count++) = static_cast<uint16_t>(magnitude % kBase);
  AppendBigEndian(out, static_cast<int32_t>(kHeaderSize) + (2 * count));
  for (const int word : {count, count - 1 - ((scale + 3) / 4), negative ? kNegative : 0, scale}) {
    AppendBigEndian(out, static_cast<int16_t>(word));
  }
  while (count > 0) AppendBigEndian(out, groups.at(--count));
}

}  // namespace

DecimalShape ShapeOfNumeric(int32_t modifier) {
  // The scale is a signed 11-bit field.
  return {(modifier - 4) >> 16, (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400};
}

// The number is a run of base-10000 groups, with no zero group at either end; `weight` is the
// power of the first.
Int128 ParseBinaryNumeric(std::string_view bytes, DecimalShape shape) {
  if (bytes.size() < kHeaderSize) FailMalformed("a short numeric");
  const auto word = [&](size_t index) {
    return LoadBigEndian<uint16_t>(bytes.data() + (2 * index));
  };
  const int count = word(0);
  const int weight = static_cast<int16_t>(word(1));
  const uint16_t sign = word(2);
  if (bytes.size() != kHeaderSize + (2 * static_cast<size_t>(count)))
    FailMalformed("a bad numeric");
  if (sign != 0 && sign != kNegative) Refuse(kNotFinite);
  if (count == 0) return 0;

  const auto group = [&](int index) -> uint32_t {
    const uint32_t digits = word(4 + index);
    if (digits >= kBase) FailMalformed("a bad numeric");
    return digits;
  };
  const uint32_t first = group(0);
  const int whole_digits =
      (4 * weight) + 1 + int{first >= 10} + int{first >= 100} + int{first >= 1000};
  if (whole_digits > shape.precision - shape.scale) Refuse(kTooLarge);

  // The power of ten that the last group stands for, after scaling.
  const int exponent = (4 * (weight - count + 1)) + shape.scale;
  if (exponent <= -4) Refuse(kTooPrecise);
  Int128 value = 0;
  for (int i = 0; i < count - 1; ++i) value = (value * kBase) + group(i);
  const uint32_t last = group(count - 1);
  if (exponent >= 0) {
    value = ((value * kBase) + last) * kPowersOfTen[exponent];
  } else {
    const auto dropped = static_cast<uint32_t>(kPowersOfTen[-exponent]);
    if (last % dropped != 0) Refuse(kTooPrecise);
    value = (value * kPowersOfTen[4 + exponent]) + (last / dropped);
  }
  return sign == kNegative ? -value : value;
}

Int128 ParseTextNumeric(std::string_view text, DecimalShape shape) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text == "NaN" || text == "Infinity") Refuse(kNotFinite);

  std::string_view whole = text.substr(0, text.find('.'));
  std::string_view fraction = text.substr(std::min(text.size(), whole.size() + 1));
  whole.remove_prefix(std::min(whole.size(), whole.find_first_not_of('0')));
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  if (std::ssize(whole) > shape.precision - shape.scale) Refuse(kTooLarge);
  if (std::ssize(fraction) > shape.scale) Refuse(kTooPrecise);

  Int128 value = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (digit < '0' || digit > '9') FailMalformed("an unreadable number");
      value = (value * 10) + (digit - '0');
    }
  }
  value *= kPowersOfTen[shape.scale - fraction.size()];
  return negative ? -value : value;
}

void AppendBinaryNumeric(Int128 unscaled, int scale, std::string& out) {
  const Int128 magnitude = unscaled < 0 ? -unscaled : unscaled;
  if (magnitude >> 64 == 0) {  // Which divides much faster.
    AppendGroups(static_cast<uint64_t>(magnitude), unscaled < 0, scale, out);
  } else {
    AppendGroups(magnitude, unscaled < 0, scale, out);
  }
}

}  // namespace tailrace::postgres
