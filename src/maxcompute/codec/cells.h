#pragma once

#include <arrow/array.h>

#include <string>

#include "core/calendar.h"
#include "maxcompute/codec/crc32c.h"
#include "maxcompute/codec/decimal_text.h"
#include "tailrace/data_type.h"

// Single values of a column that is in any of the forms that `Convert` takes.
namespace tailrace::maxcompute {

/// Calls `use` with a function from a row to its unscaled value, and with the scale. A timestamp
/// counts as seconds.
template <typename Use>
auto WithNumbers(const arrow::Array& values, Use use) {
  const auto as = [&]<typename T>(T /*sample*/, int scale) {
    const char* const first = values.data()->GetValues<char>(1, values.offset() * sizeof(T));
    return use([first](int64_t row) { return +Load<T>(first + (row * sizeof(T))); }, scale);
  };
  const arrow::DataType& type = *values.type();
  switch (type.id()) {
    case arrow::Type::INT8:
      return as(int8_t{}, 0);
    case arrow::Type::INT16:
      return as(int16_t{}, 0);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return as(int32_t{}, 0);
    case arrow::Type::DECIMAL128:
      return as(Int128{}, static_cast<const arrow::DecimalType&>(type).scale());
    case arrow::Type::TIMESTAMP:
      return as(int64_t{}, 3 * static_cast<const arrow::TimestampType&>(type).unit());
    default:
      return as(int64_t{}, 0);
  }
}

/// The bytes of a text or binary value.
std::string_view BytesAt(const arrow::Array& values, int64_t row);

/// A value that is not NULL as text. An instant is shown in `zone`, and a nested value as JSON.
std::string Spell(const arrow::Array& values, int64_t row, const DataType& type,
                  const TimeZone& zone);

}  // namespace tailrace::maxcompute
