#pragma once

#include <arrow/array/data.h>
#include <arrow/buffer_builder.h>

#include <memory>

#include "core/arrow_bridge.h"
#include "core/calendar.h"
#include "postgres/codec/cell.h"
#include "postgres/codec/pg_type.h"

namespace tailrace::postgres {

/// All that decides how a column is decoded. `CanRead(source, declared)` must hold.
struct Conversion {
  PgType source;
  Format format;
  DataType declared;
  TimeZone zone;
};

/// A buffer that starts each batch with the room that the last one needed.
template <typename T>
class ColumnBuffer {
 public:
  /// Adds `count` uninitialised values, and gives the first.
  T* Extend(int64_t count) {
    const int64_t bytes = count * static_cast<int64_t>(sizeof(T));
    Check(bytes_.Reserve(bytes_.length() == 0 ? std::max(bytes, expected_) : bytes));
    bytes_.UnsafeAdvance(bytes);
    return reinterpret_cast<T*>(bytes_.mutable_data() + bytes_.length() - bytes);
  }

  int64_t size() const { return bytes_.length() / static_cast<int64_t>(sizeof(T)); }

  std::shared_ptr<arrow::Buffer> Finish() {
    expected_ = bytes_.length() + (bytes_.length() / 8);
    const bool mostly_empty = bytes_.length() < bytes_.capacity() / 2;
    return Unwrap(bytes_.Finish(/*shrink_to_fit=*/mostly_empty));
  }

 private:
  arrow::BufferBuilder bytes_;
  int64_t expected_ = 0;
};

/// Turns the cells of one column into an Arrow array, many at a call.
class ColumnDecoder {
 public:
  explicit ColumnDecoder(const DataType& declared)
      : type_(ToArrow(declared)), nullable_(declared.nullable()) {}
  virtual ~ColumnDecoder() = default;

  /// Throws `BadValue`, after which the decoder is of no more use.
  void Append(CellColumn cells);
  /// Gives what was appended, and starts afresh.
  std::shared_ptr<arrow::ArrayData> Finish();

 private:
  virtual void AppendValues(CellColumn cells) = 0;
  /// Adds the buffers after the validity bitmap, and any children.
  virtual void FinishValues(arrow::ArrayData& array) = 0;

  std::shared_ptr<arrow::DataType> type_;
  bool nullable_;
  arrow::TypedBufferBuilder<bool> validity_;
};

std::unique_ptr<ColumnDecoder> MakeColumnDecoder(const Conversion& conversion);

std::unique_ptr<ColumnDecoder> MakeFixedWidthDecoder(const Conversion& conversion);
std::unique_ptr<ColumnDecoder> MakeBytesDecoder(const Conversion& conversion);
std::unique_ptr<ColumnDecoder> MakeListDecoder(const Conversion& conversion);

}  // namespace tailrace::postgres
