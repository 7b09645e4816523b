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

/// Gathers one batch's values, in memory that the next batch reuses.
template <typename T>
class ColumnBuffer {
 public:
  /// Adds `count` uninitialised values, and gives the first.
  T* Extend(int64_t count) {
    const int64_t bytes = count * static_cast<int64_t>(sizeof(T));
    Check(bytes_.Reserve(bytes));
    bytes_.UnsafeAdvance(bytes);
    return reinterpret_cast<T*>(bytes_.mutable_data() + bytes_.length() - bytes);
  }

  int64_t size() const { return bytes_.length() / static_cast<int64_t>(sizeof(T)); }

  /// Valid until the next `Extend`.
  std::shared_ptr<arrow::Buffer> Finish() {
    constexpr int64_t kTooLargeToKeep = 16 << 20;
    if (bytes_.capacity() > kTooLargeToKeep) return Unwrap(bytes_.Finish(/*shrink_to_fit=*/false));
    auto values = std::make_shared<arrow::Buffer>(bytes_.data(), bytes_.length());
    bytes_.Rewind(0);
    return values;
  }

 private:
  arrow::BufferBuilder bytes_{Pool()};
};

/// Turns the cells of one column into an Arrow array, many at a call.
class ColumnDecoder {
 public:
  explicit ColumnDecoder(const DataType& declared)
      : type_(ToArrow(declared)), nullable_(declared.nullable()) {}
  virtual ~ColumnDecoder() = default;

  /// Throws `BadValue`, after which the decoder is of no more use.
  void Append(CellColumn cells);
  /// Gives what was appended, which stays valid until the next `Append`.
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
