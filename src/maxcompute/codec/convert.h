#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "core/calendar.h"
#include "tailrace/data_type.h"

namespace arrow {
class Array;
}

// Changes the type of a column, for reading and writing alike, and never the value of a cell.
namespace tailrace::maxcompute {

/// Thrown for a value that its new type cannot hold. The message describes the value.
struct Misfit : std::runtime_error {
  enum class Reason : uint8_t { kRange, kNull, kNotUtf8 };

  Misfit(Reason why, const std::string& value) : std::runtime_error(value), reason(why) {}

  Reason reason;
};

/// True within a family of types, between text and bytes, and from anything to text.
bool CanConvert(const DataType& from, const DataType& to);

/// `values` have the type `from`, or one of the forms in which it travels: any integer or a date as
/// int64; text or a number as its bytes; a timestamp as decimal seconds; a map as a list of pairs.
/// Instants and wall-clock times become each other in `zone`.
std::shared_ptr<arrow::Array> Convert(std::shared_ptr<arrow::Array> values, const DataType& from,
                                      const DataType& to, const TimeZone& zone);

}  // namespace tailrace::maxcompute
