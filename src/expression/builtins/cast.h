#pragma once

#include <string>

#include "expression/builtin.h"

namespace tailrace {

/// Flink's CAST. Throws if there is none between the types.
Implementation BindCast(const DataType& from, const DataType& to, const TimeZone& zone);

/// As a cast to text spells it.
std::string FormatDouble(double number);

/// Gives `second` the result of `first`.
Implementation Compose(const Implementation& first, const Implementation& second);

}  // namespace tailrace
