#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "maxcompute/codec/byte_buffer.h"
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
      : compression_(compression) {
    if (expected_bytes > 0) body_.Room(expected_bytes + (2 * kPieceBytes));
  }

  void Append(const Records& records, int64_t row) {
    stream_crc_.Add(records.Write(row, compression_ == Compression::kRaw ? body_ : plain_));
    ++count_;
    if (plain_.size() >= kPieceBytes) CompressPiece();
  }

  int64_t count() const { return count_; }
  /// The bytes that it holds.
  size_t size() const { return body_.size() + plain_.size(); }

  /// Adds the trailer.
  ByteBuffer Finish() &&;

 private:
  /// Small enough to be compressed while it is in the processor's cache.
  static constexpr size_t kPieceBytes = 128 << 10;

  void CompressPiece();

  Compression compression_;
  Compressor compressor_{compression_};
  ByteBuffer plain_;
  ByteBuffer body_;
  Crc32c stream_crc_;
  int64_t count_ = 0;
};

}  // namespace tailrace::maxcompute
