// A value is a byte that is zero for NULL, and then its content: the bytes of a fixed width, a
// length and that many bytes or items, or each field.

#include "core/row_bytes.h"

#include <arrow/array.h>
#include <arrow/buffer_builder.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/fail.h"

namespace tailrace {
namespace {

enum class Layout : uint8_t { kNull, kBit, kFixed, kBytes, kList, kStruct };

Layout LayoutOf(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::NA:
      return Layout::kNull;
    case arrow::Type::BOOL:
      return Layout::kBit;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return Layout::kBytes;
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return Layout::kList;
    case arrow::Type::STRUCT:
      return Layout::kStruct;
    default:
      return Layout::kFixed;
  }
}

/// Gives the end of the copy. The usual widths need no call.
inline char* Copy(const void* from, size_t size, char* to) {
  if (size == sizeof(int64_t)) {
    std::memcpy(to, from, sizeof(int64_t));
  } else if (size == sizeof(int32_t)) {
    std::memcpy(to, from, sizeof(int32_t));
  } else if (size > 0) {
    std::memcpy(to, from, size);
  }
  return to + size;
}

}  // namespace

class RowEncoder::Column {
 public:
  explicit Column(const arrow::ArrayData& array)
      : layout_(LayoutOf(*array.type)),
        width_(array.type->byte_width()),
        offset_(array.offset),
        validity_(array.MayHaveNulls() ? array.GetValues<uint8_t>(0, 0) : nullptr),
        values_(array.buffers.size() > 1 ? array.GetValues<uint8_t>(1, 0) : nullptr),
        bytes_(layout_ == Layout::kBytes ? array.GetValues<char>(2, 0) : nullptr) {
    for (const auto& child : array.child_data) children_.emplace_back(*child);
  }

  bool IsNull(int64_t row) const {
    return layout_ == Layout::kNull ||
           (validity_ != nullptr && !arrow::bit_util::GetBit(validity_, offset_ + row));
  }

  size_t SizeOf(int64_t row) const {
    if (IsNull(row)) return 1;
    row += offset_;
    if (layout_ == Layout::kFixed) return 1 + width_;
    if (layout_ == Layout::kBit) return 2;
    size_t size = 1;
    if (layout_ == Layout::kStruct) {
      for (const Column& field : children_) size += field.SizeOf(row);
      return size;
    }
    const int32_t* const range = RangeOf(row);
    size += sizeof(int32_t);
    if (layout_ == Layout::kBytes) return size + range[1] - range[0];
    for (int32_t item = range[0]; item < range[1]; ++item) size += children_[0].SizeOf(item);
    return size;
  }

  /// Gives the end of what it wrote.
  char* Write(int64_t row, char* out) const {
    const bool is_null = IsNull(row);
    *out++ = static_cast<char>(!is_null);
    if (is_null) return out;
    row += offset_;
    if (layout_ == Layout::kFixed) return Copy(values_ + (row * width_), width_, out);
    if (layout_ == Layout::kBit) {
      *out = static_cast<char>(arrow::bit_util::GetBit(values_, row));
      return out + 1;
    }
    if (layout_ == Layout::kStruct) {
      for (const Column& field : children_) out = field.Write(row, out);
      return out;
    }
    const int32_t* const range = RangeOf(row);
    const int32_t length = SwapBytes(range[1] - range[0]);
    out = Copy(&length, sizeof(length), out);
    if (layout_ == Layout::kBytes) return Copy(bytes_ + range[0], range[1] - range[0], out);
    for (int32_t item = range[0]; item < range[1]; ++item) out = children_[0].Write(item, out);
    return out;
  }

 private:
  const int32_t* RangeOf(int64_t position) const {
    return reinterpret_cast<const int32_t*>(values_) + position;
  }

  Layout layout_;
  int width_;
  int64_t offset_;
  const uint8_t* validity_;
  const uint8_t* values_;
  const char* bytes_;
  std::vector<Column> children_;
};

RowEncoder::RowEncoder(arrow::ArrayVector columns) : arrays_(std::move(columns)) {
  for (const auto& array : arrays_) columns_.emplace_back(*array->data());
}

RowEncoder::~RowEncoder() = default;

void RowEncoder::Append(int64_t row, std::string& bytes) const {
  const size_t start = bytes.size();
  size_t end = start;
  for (const Column& column : columns_) end += column.SizeOf(row);
  bytes.resize(end);
  char* out = &bytes[start];
  for (const Column& column : columns_) out = column.Write(row, out);
}

std::vector<size_t> RowEncoder::EncodeAll(int64_t rows, std::string& bytes) const {
  std::vector<size_t> offsets(rows + 1);
  size_t end = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Column& column : columns_) end += column.SizeOf(row);
    offsets[row + 1] = end;
  }
  bytes.resize(end);
  char* out = bytes.data();
  for (int64_t row = 0; row < rows; ++row) {
    for (const Column& column : columns_) out = column.Write(row, out);
  }
  return offsets;
}

std::string_view RowEncoder::operator()(int64_t row) {
  scratch_.clear();
  Append(row, scratch_);
  return scratch_;
}

class RowBuilder::Column {
 public:
  explicit Column(std::shared_ptr<arrow::DataType> type)
      : type_(std::move(type)), layout_(LayoutOf(*type_)), width_(type_->byte_width()) {
    for (const auto& field : type_->fields()) children_.emplace_back(field->type());
  }

  void Append(ByteReader& in) {
    if (in.Read<char>() == 0) {
      AppendNull();
      return;
    }
    Check(validity_.Append(true));
    if (layout_ == Layout::kFixed) {
      Check(bytes_.Append(in.Take(width_)));
    } else if (layout_ == Layout::kBit) {
      Check(bits_.Append(in.Read<char>() != 0));
    } else if (layout_ == Layout::kStruct) {
      for (Column& field : children_) field.Append(in);
    } else {
      AppendOffset();
      const auto length = in.Read<uint32_t>();
      if (layout_ == Layout::kBytes) {
        Check(bytes_.Append(in.Take(length)));
      } else {
        for (uint32_t item = 0; item < length; ++item) children_[0].Append(in);
      }
    }
  }

  std::shared_ptr<arrow::ArrayData> Finish() {
    auto array =
        std::make_shared<arrow::ArrayData>(type_, validity_.length(), validity_.false_count());
    const auto validity = Unwrap(validity_.Finish());
    array->buffers = {array->null_count > 0 && layout_ != Layout::kNull ? validity : nullptr};
    if (layout_ == Layout::kBytes || layout_ == Layout::kList) {
      AppendOffset();
      array->buffers.push_back(Unwrap(offsets_.Finish()));
    }
    if (layout_ == Layout::kBit) array->buffers.push_back(Unwrap(bits_.Finish()));
    if (layout_ == Layout::kFixed || layout_ == Layout::kBytes) {
      array->buffers.push_back(Unwrap(bytes_.Finish()));
    }
    for (Column& child : children_) array->child_data.push_back(child.Finish());
    return array;
  }

 private:
  void AppendNull() {
    Check(validity_.Append(false));
    if (layout_ == Layout::kFixed) Check(bytes_.Append(width_, 0));
    if (layout_ == Layout::kBit) Check(bits_.Append(false));
    if (layout_ == Layout::kBytes || layout_ == Layout::kList) AppendOffset();
    if (layout_ == Layout::kStruct) std::ranges::for_each(children_, &Column::AppendNull);
  }

  void AppendOffset() {
    const int64_t end =
        layout_ == Layout::kList ? children_[0].validity_.length() : bytes_.length();
    if (end > std::numeric_limits<int32_t>::max()) {
      Fail(ErrorKind::kData, "One column holds over 2 GB in a few rows. Leave it out.");
    }
    Check(offsets_.Append(static_cast<int32_t>(end)));
  }

  std::shared_ptr<arrow::DataType> type_;
  Layout layout_;
  int width_;
  arrow::TypedBufferBuilder<bool> validity_;
  arrow::TypedBufferBuilder<bool> bits_;
  arrow::TypedBufferBuilder<int32_t> offsets_;
  arrow::BufferBuilder bytes_{Pool()};
  std::vector<Column> children_;
};

RowBuilder::RowBuilder(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {
  for (const auto& field : schema_->fields()) columns_.emplace_back(field->type());
}

RowBuilder::~RowBuilder() = default;

void RowBuilder::Append(ByteReader& bytes) {
  for (Column& column : columns_) column.Append(bytes);
  ++num_rows_;
}

void RowBuilder::Append(std::string_view row) {
  ByteReader bytes(row);
  Append(bytes);
}

std::shared_ptr<arrow::RecordBatch> RowBuilder::Finish() {
  arrow::ArrayDataVector arrays;
  for (Column& column : columns_) arrays.push_back(column.Finish());
  return arrow::RecordBatch::Make(schema_, std::exchange(num_rows_, 0), std::move(arrays));
}

}  // namespace tailrace
