#pragma once

#include <utility>

#include "core/arrays.h"
#include "core/calendar.h"
#include "core/wait.h"

// Columns of made-up values. Each follows from a seed and its row's number, so a read can resume.
namespace tailrace::files {

template <typename T>
using Range = std::pair<T, T>;

/// Which rows to make.
struct Draw {
  /// The same rows, with values that have nothing to do with these.
  Draw Fork(uint64_t purpose) const;

  ArrayPtr Sequence(int64_t start) const;
  ArrayPtr Flags() const;
  ArrayPtr Integers(const DataType& type, Range<int64_t> range) const;
  ArrayPtr Decimals(const DataType& type, Range<__int128_t> unscaled) const;
  ArrayPtr Floats(const DataType& type, Range<double> range) const;
  /// Text is of hexadecimal digits. If they vary, `length` is the most.
  ArrayPtr Bytes(const DataType& type, int64_t length, bool varies) const;
  /// Dates, times or timestamps of now, or of up to `past` before.
  ArrayPtr Times(const DataType& type, Duration past) const;
  ArrayPtr WithNulls(const ArrayPtr& values, double rate) const;

  uint64_t seed = 0;
  int64_t first = 0;
  int64_t count = 0;
  TimeZone zone;
};

}  // namespace tailrace::files
