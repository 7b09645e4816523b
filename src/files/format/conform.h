#pragma once

#include <optional>

#include "core/arrays.h"
#include "core/calendar.h"

// Brings the values that a file holds to the type that was declared.
namespace tailrace::files {

/// Turns wall-clock times into instants, or back.
class ZoneShift {
 public:
  ZoneShift(const TimeZone& zone, const arrow::DataType& timestamps);

  /// Nothing if the zone skips or repeats that time.
  std::optional<int64_t> ToInstant(int64_t ticks) const;
  std::optional<int64_t> ToWallClock(int64_t ticks) const;

 private:
  std::optional<int64_t> Shift(int64_t ticks, bool to_instant) const;

  TimeZone zone_;
  int64_t ticks_per_second_;
};

/// True if `Conform` takes values of type `found`, provided that they fit.
bool CanConform(const DataType& found, const DataType& declared);

/// Throws an error of kind kData if a value would change. `all_are_instants` overrides what the
/// timestamps' own types say.
ArrayPtr Conform(const ArrayPtr& values, const DataType& declared, const TimeZone& zone,
                 bool all_are_instants = false);

/// Throws if a value breaks a `not_null()` or is longer than a `fixed_size_string`.
void CheckLimits(const ArrayPtr& values, const Field& declared);

/// The items of lists, the keys and values of maps, or the fields of structs.
arrow::ArrayVector ChildrenOf(const arrow::Array& nested);

/// Values of the shape of `nested`, with other children.
ArrayPtr WithChildren(const arrow::Array& nested, const DataType& type,
                      const arrow::ArrayVector& children);

/// Values of a nested type. `offsets` is for lists and maps, and `validity` may be null.
ArrayPtr MakeNested(const DataType& type, int64_t length, std::shared_ptr<arrow::Buffer> validity,
                    std::shared_ptr<arrow::Buffer> offsets, const arrow::ArrayVector& children);

}  // namespace tailrace::files
