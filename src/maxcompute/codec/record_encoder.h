#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/byte_buffer.h"
#include "maxcompute/codec/compression.h"
#include "maxcompute/codec/crc32c.h"
#include "maxcompute/types.h"

namespace arrow {
class Array;
}

namespace tailrace::maxcompute {

/// A batch, laid out for writing its rows as records.
class Records {
 public:
  struct Values;

  /// Each array has its column's inferred type, but a timestamp may have any unit.
  Records(const std::vector<Column>& columns, std::vector<std::shared_ptr<arrow::Array>> arrays);
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records();

  /// Gives the record's checksum.
  uint32_t Write(int64_t row, ByteBuffer& out) const;

 private:
  std::vector<std::shared_ptr<arrow::Array>> arrays_;
  std::vector<Values> columns_;
};

/// The body of one upload: a compressed record stream.
class RecordPack {
 public:
  /// Room for `expected_bytes` saves copying them as it grows.
  explicit RecordPack(Compression compression, size_t expected_bytes = 0)
      : compressor_(compression), writes_body_(compression == Compression::kRaw) {
    if (expected_bytes > 0) body_.Room(expected_bytes + (2 * kPieceBytes));
  }

  /// One whose spare room is about `piece_bytes` however it grows, at the cost of a copy.
  static RecordPack Compact(Compression compression, size_t piece_bytes);

  void Append(const Records& records, int64_t row) {
    stream_crc_.Add(records.Write(row, writes_body_ ? body_ : plain_));
    ++count_;
    if (plain_.size() >= piece_bytes_) CompressPiece();
  }

  int64_t count() const { return count_; }
  /// The bytes that it holds.
  size_t size() const { return body_.size() + set_aside_bytes_ + plain_.size(); }

  /// Adds the trailer.
  ByteBuffer Finish() &&;

 private:
  /// Small enough to be compressed while it is in the processor's cache.
  static constexpr size_t kPieceBytes = 128 << 10;

  void CompressPiece();

  Compressor compressor_;
  bool writes_body_;
  bool is_compact_ = false;
  size_t piece_bytes_ = kPieceBytes;
  ByteBuffer plain_;
  ByteBuffer body_;
  /// The body so far of a compact one.
  std::vector<std::string> set_aside_;
  size_t set_aside_bytes_ = 0;
  Crc32c stream_crc_;
  int64_t count_ = 0;
};

}  // namespace tailrace::maxcompute
