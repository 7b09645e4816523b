#pragma once

#include <array>
#include <cstdint>

#include "core/int128.h"

// Sums of doubles with no rounding on the way, from which a value can be taken out again. Both
// types are plain bytes, and all zeros at first. A `sign` is 1 to add and -1 to take out.
namespace tailrace {

/// Enough for values within about a billion times of each other, as a column's mostly are.
class [[gnu::packed]] NarrowSum {
 public:
  /// False, with nothing changed, if the value does not fit.
  bool TryAdd(double value, int sign);
  double Round() const;

 private:
  friend class WideSum;

  /// The sum is this times 2 to the power of `position_` - 1074.
  Int128 digits_ = 0;
  int16_t position_ = 0;
};

/// Holds any sum.
class WideSum {
 public:
  void Add(double value, int sign);
  bool IsZero() const { return *this == WideSum(); }
  /// The double that is nearest to the two sums together.
  double RoundWith(NarrowSum narrow) const;

  bool operator==(const WideSum&) const = default;

 private:
  void AddDigits(Int128 digits, int position);

  /// In two's complement, lowest first, counting the smallest double.
  std::array<uint64_t, 35> limbs_{};
  int64_t nans_ = 0;
  int64_t positive_infinities_ = 0;
  int64_t negative_infinities_ = 0;
};

}  // namespace tailrace
