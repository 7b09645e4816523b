#include "hologres/codec/lz4.h"

#include <arrow/buffer.h>
#include <arrow/util/compression.h>

#include "core/arrow_bridge.h"
#include "core/bytes.h"

namespace tailrace::hologres {

std::shared_ptr<arrow::Buffer> UnpackLz4(std::string_view bytes) {
  constexpr int64_t kMaxSize = int64_t{1} << 30;
  constexpr int64_t kMaxRatio = 255;  // The most that the format can reach.
  ByteReader reader(bytes);
  const int64_t size = reader.Read<uint32_t>();
  const std::string_view block = reader.rest();
  if (size > std::min(kMaxSize, kMaxRatio * std::ssize(block))) {
    FailMalformed("an LZ4 block that claims an impossible size, or over 1 GB");
  }
  std::shared_ptr<arrow::Buffer> out = Unwrap(arrow::AllocateBuffer(size));
  const auto unpacked =
      Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4))
          ->Decompress(std::ssize(block), reinterpret_cast<const uint8_t*>(block.data()), size,
                       out->mutable_data());
  if (unpacked.ValueOr(-1) != size) FailMalformed("a damaged LZ4 block");
  return out;
}

}  // namespace tailrace::hologres
