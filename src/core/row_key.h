#pragma once

#include <cstdint>
#include <string>

namespace arrow {
class Array;
}

namespace tailrace {

/// Appends bytes that are equal exactly when two values of the array's type are the same value.
/// NULL is the same as NULL, and NaN as NaN.
void AppendRowKey(const arrow::Array& column, int64_t row, std::string& key);

}  // namespace tailrace
