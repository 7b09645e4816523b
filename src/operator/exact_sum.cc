#include "operator/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tailrace {
namespace {

__extension__ using Uint128 = unsigned __int128;

constexpr int kFractionBits = 52;
constexpr int kLowestExponent = -1074;
constexpr int kLimbBits = 64;

/// A finite double is `digits` times 2 to the power of `position` - 1074.
struct Parts {
  int64_t digits;
  int position;
};

Parts PartsOf(double value, int sign) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto exponent = static_cast<int>((bits >> kFractionBits) & 0x7FF);
  constexpr uint64_t kHiddenBit = uint64_t{1} << kFractionBits;
  const auto digits =
      static_cast<int64_t>((bits & (kHiddenBit - 1)) | (exponent > 0 ? kHiddenBit : 0));
  return {(std::signbit(value) ? -digits : digits) * sign, std::max(exponent - 1, 0)};
}

}  // namespace

bool NarrowSum::TryAdd(double value, int sign) {
  constexpr int kRoomBelow = 32;
  constexpr int kHighestShift = 126 - (kFractionBits + 1);
  if (value == 0) return true;
  if (!std::isfinite(value)) return false;
  const auto [digits, position] = PartsOf(value, sign);
  if (digits_ == 0) position_ = static_cast<int16_t>(std::max(position - kRoomBelow, 0));
  const int shift = position - position_;
  Int128 sum = 0;
  if (shift < 0 || shift > kHighestShift ||
      __builtin_add_overflow(digits_, Int128{digits} << shift, &sum)) {
    return false;
  }
  digits_ = sum;
  return true;
}

double NarrowSum::Round() const {
  return std::ldexp(static_cast<double>(digits_), position_ + kLowestExponent);
}

void WideSum::Add(double value, int sign) {
  if (std::isnan(value)) {
    nans_ += sign;
  } else if (std::isinf(value)) {
    (value > 0 ? positive_infinities_ : negative_infinities_) += sign;
  } else {
    const auto [digits, position] = PartsOf(value, sign);
    AddDigits(digits, position);
  }
}

void WideSum::AddDigits(Int128 digits, int position) {
  const int shift = position % kLimbBits;
  auto part = static_cast<uint64_t>(digits) << shift;
  // What remains goes on as copies of its sign.
  digits >>= kLimbBits - shift;
  Uint128 carry = 0;
  for (size_t i = position / kLimbBits; i < limbs_.size(); ++i) {
    carry += Uint128{limbs_.at(i)} + part;
    limbs_.at(i) = static_cast<uint64_t>(carry);
    carry >>= kLimbBits;
    part = static_cast<uint64_t>(digits);
    digits >>= kLimbBits;
  }
}

double WideSum::RoundWith(NarrowSum narrow) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (nans_ > 0 || (positive_infinities_ > 0 && negative_infinities_ > 0)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (positive_infinities_ > 0) return kInfinity;
  if (negative_infinities_ > 0) return -kInfinity;

  WideSum sum = *this;
  sum.AddDigits(narrow.digits_, narrow.position_);
  auto& limbs = sum.limbs_;
  const bool is_negative = static_cast<int64_t>(limbs.back()) < 0;
  if (is_negative) {
    for (uint64_t& limb : limbs) limb = ~limb;
    sum.AddDigits(1, 0);
  }
  int low = static_cast<int>(limbs.size()) - 2;
  while (low > 0 && limbs.at(low + 1) == 0) --low;
  Uint128 top = (Uint128{limbs.at(low + 1)} << kLimbBits) | limbs.at(low);
  // Whatever is lower can only break a tie.
  if (std::any_of(limbs.begin(), limbs.begin() + low, std::identity())) top |= 1;
  const double magnitude =
      std::ldexp(static_cast<double>(top), (low * kLimbBits) + kLowestExponent);
  return is_negative ? -magnitude : magnitude;
}

}  // namespace tailrace
