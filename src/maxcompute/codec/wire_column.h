#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/byte_buffer.h"
#include "maxcompute/types.h"

namespace arrow {
struct ArrayData;
class DataType;
}  // namespace arrow

namespace tailrace::maxcompute {

/// How a value is written in a record.
enum class Layout : uint8_t {
  kInteger,
  kBoolean,
  kFloat,
  kDouble,
  kBytes,
  kSecondsAndNanos,
  kArray,
  kMap,
  kStruct,
  kVector,
};

Layout LayoutOf(const StoredType& type);

/// One column's values while records are parsed, in memory that the next batch reuses.
struct WireColumn {
  explicit WireColumn(const StoredType& stored);

  int64_t length() const;
  void AppendNull();
  /// Forgets all values from the `length`-th on, even a half-written one.
  void Truncate(int64_t length);
  std::shared_ptr<arrow::ArrayData> ToArrow() const;

  Layout layout;
  /// The bytes of each of `values`.
  size_t width;
  /// The values themselves or, for those of varying size, where each ends. A struct has a byte.
  ByteBuffer values;
  ByteBuffer bytes;
  std::vector<int64_t> null_rows;
  std::vector<WireColumn> children;
  std::shared_ptr<arrow::DataType> type;
};

}  // namespace tailrace::maxcompute
