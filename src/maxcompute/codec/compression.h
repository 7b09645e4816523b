#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/byte_buffer.h"

namespace tailrace::maxcompute {

enum class Compression : uint8_t { kRaw, kZlib, kSnappy };

/// Its name in `Content-Encoding` and `Accept-Encoding`; empty for `kRaw`.
std::string_view EncodingOf(Compression compression);

/// Undoes the compression of one body, as its bytes arrive.
class Decompressor {
 public:
  /// For any encoding that the Tunnel has, since an answer need not use the one asked for. Null
  /// for raw data.
  static std::unique_ptr<Decompressor> For(std::string_view encoding);

  virtual ~Decompressor() = default;

  /// Moves data from `input` to `output`, until that has about `wanted` bytes or more input is
  /// needed. True if it may have more to give.
  bool Drain(ByteBuffer& input, ByteBuffer& output, size_t wanted);
  /// True if a body may end here.
  virtual bool is_complete() const { return true; }

  /// The same, on the part of the input that is left.
  virtual void Decompress(std::string_view& input, ByteBuffer& output, size_t wanted) = 0;

 private:
  size_t consumed_ = 0;
};

/// Compresses one body, piece by piece. It holds next to nothing, so thousands may be open.
class Compressor {
 public:
  explicit Compressor(Compression compression) : compression_(compression) {}

  void Compress(std::string_view piece, bool is_last, ByteBuffer& body);

 private:
  void Deflate(std::string_view piece, bool is_last, ByteBuffer& body);

  Compression compression_;
  bool has_begun_ = false;
  uint32_t adler_ = 1;
};

}  // namespace tailrace::maxcompute
