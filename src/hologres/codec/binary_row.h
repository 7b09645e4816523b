#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/bytes.h"
#include "postgres/codec/cell.h"

// The layouts of binlog messages, rows and arrays. All is little-endian unless it says otherwise.
namespace tailrace::hologres {

using postgres::Cell;

inline bool BitAt(const char* bits, size_t index) {
  return ((bits[index / 8] >> (index % 8)) & 1) != 0;
}

/// The bytes that an 8-byte slot stands for. Up to seven lie in the slot itself; more lie in
/// `container`, after its first `fixed_size` bytes.
inline Cell BytesOfSlot(const char* slot, std::string_view container, size_t fixed_size) {
  if (const auto last = static_cast<uint8_t>(slot[7]); last >= 0x80) {
    if (last > 0x87) FailMalformed("a binlog value of an impossible length");
    return {slot, last & 0x07};
  }
  const size_t size = Load<uint32_t>(slot);
  const size_t offset = Load<uint32_t>(slot + 4);
  if (offset + size > container.size() || (offset < fixed_size && size > 0)) {
    FailMalformed("a binlog value that lies outside its row");
  }
  return {container.data() + offset, static_cast<int32_t>(size)};
}

/// A header byte, a NULL bit for each field, an 8-byte slot for each, and then longer values.
class BinaryRow {
 public:
  BinaryRow(std::string_view bytes, size_t fields)
      : bytes_(bytes), slots_(8 * ((fields + 71) / 64)), fixed_size_(slots_ + (8 * fields)) {
    if (bytes.size() < fixed_size_) FailMalformed("a binlog row that is too short");
  }

  int64_t Int64(size_t field) const { return Load<int64_t>(Slot(field)); }

  /// A value of `width` bytes, or of any length if that is zero.
  Cell At(size_t field, int32_t width) const {
    if (BitAt(bytes_.data(), field + 8)) return {};
    return width > 0 ? Cell{Slot(field), width} : BytesOfSlot(Slot(field), bytes_, fixed_size_);
  }

 private:
  const char* Slot(size_t field) const { return bytes_.data() + slots_ + (8 * field); }

  std::string_view bytes_;
  size_t slots_;
  size_t fixed_size_;
};

/// A count, a NULL bit for each element, the packed elements, and then longer values.
class BinaryArray {
 public:
  /// Elements are `width` bytes each, or of any length if that is zero.
  BinaryArray(std::string_view bytes, int32_t width)
      : bytes_(bytes),
        width_(width),
        size_(Load<uint32_t>(ByteReader(bytes).Take(4).data())),
        elements_(4 + (4 * ((size_ + 31) / 32))),
        fixed_size_(elements_ + (size_ * (width > 0 ? width : 8))) {
    if (bytes.size() < fixed_size_) FailMalformed("a binlog array that is too short");
  }

  size_t size() const { return size_; }

  Cell operator[](size_t index) const {
    if (BitAt(bytes_.data() + 4, index)) return {};
    if (width_ > 0) return {bytes_.data() + elements_ + (index * width_), width_};
    return BytesOfSlot(bytes_.data() + elements_ + (index * 8), bytes_, fixed_size_);
  }

 private:
  std::string_view bytes_;
  int32_t width_;
  size_t size_;
  size_t elements_;
  size_t fixed_size_;
};

/// Two big-endian versions, then a row set: its own version, a count, an offset for each row, and
/// the rows.
class BinlogMessage {
 public:
  explicit BinlogMessage(std::string_view payload) {
    ByteReader reader(payload);
    if (reader.Read<int64_t>() != 0) FailMalformed("a binlog message of an unknown version");
    schema_version_ = reader.Read<int64_t>();
    rows_ = reader.rest();
    size_ = Load<uint32_t>(reader.Take(8).data() + 4);
    offsets_ = reader.Take(4 * size_).data();
    // Anything more than padding before the first row means that the count is wrong.
    if (OffsetOf(0) - (8 + (4 * size_)) >= 8)
      FailMalformed("a binlog message with a wrong row count");
  }

  int64_t schema_version() const { return schema_version_; }
  size_t size() const { return size_; }

  /// Empty for a row that a filter dropped, which is marked in its header byte.
  std::string_view operator[](size_t row) const {
    const size_t begin = OffsetOf(row);
    const size_t end = OffsetOf(row + 1);
    if (begin >= end || end > rows_.size()) FailMalformed("a binlog message that ends too soon");
    if ((rows_[begin] & 0x80) != 0) return {};
    return {rows_.data() + begin, end - begin};
  }

 private:
  size_t OffsetOf(size_t row) const {
    return row < size_ ? Load<uint32_t>(offsets_ + (4 * row)) : rows_.size();
  }

  int64_t schema_version_ = 0;
  std::string_view rows_;
  size_t size_ = 0;
  const char* offsets_ = nullptr;
};

}  // namespace tailrace::hologres
