#pragma once

#include <arrow/array.h>
#include <arrow/scalar.h>

#include "core/arrow_bridge.h"
#include "tailrace/error.h"

namespace tailrace {

/// For people to read. What no value can hold, such as a time with nanoseconds, is given as text.
inline Value ShownValueAt(const arrow::Array& array, int64_t index) {
  try {
    return ValueAt(array, index);
  } catch (const Error&) {
    return Unwrap(array.GetScalar(index))->ToString();
  }
}

}  // namespace tailrace
