// Snappy's framing, and the loops that feed MaxCompute's other compressions to their libraries.

#include <arrow/util/compression.h>

#include <array>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "maxcompute/codec/compression.h"
#include "maxcompute/codec/crc32c.h"
#include "target.h"

namespace tailrace::fuzz {
namespace {

using maxcompute::Compression;

enum Mode : uint8_t { kSnappy, kSealedSnappy, kRoundTrip, kLibrary, kModes };

constexpr std::string_view kSnappyFrames = "x-snappy-framed";
constexpr auto kLibraries = std::to_array<std::string_view>({"deflate", "zstd", "x-lz4-frame"});

/// About the first megabyte, from a body that arrives `step` bytes at a time.
std::string Decompress(std::string_view encoding, std::string_view body, size_t step) {
  const auto decompressor = maxcompute::Decompressor::For(encoding);
  ByteBuffer received;
  ByteBuffer output;
  std::string plain;
  for (bool has_more = false; (has_more || !body.empty()) && plain.size() < 1 << 20;) {
    received.Append(body.substr(0, step));
    body.remove_prefix(std::min(step, body.size()));
    output.Resize(0);
    has_more = decompressor->Drain(received, output, 4096);
    plain += output.view();
  }
  return plain;
}

/// A stream of one chunk for each piece, whose first byte is the chunk's type. Also gives what
/// Snappy itself makes of those that hold data.
std::pair<std::string, std::string> Frame(Input& input) {
  static const auto kCodec = Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  static std::array<uint8_t, 65'536> room;
  std::string stream("\xFF\x06\0\0sNaPpY", 10);
  std::string plain;
  while (input.has_more()) {
    const size_t type = input.Choice();
    const std::string_view content = input.Piece();
    std::string_view data = content;
    if (type == 0) {
      const auto size =
          kCodec->Decompress(std::ssize(content), reinterpret_cast<const uint8_t*>(content.data()),
                             room.size(), room.data());
      data = {reinterpret_cast<const char*>(room.data()), static_cast<size_t>(size.ValueOr(0))};
    }
    if (type <= 1) plain += data;
    const uint32_t checksum = std::rotr(maxcompute::Crc32c::Of(data), 15) + 0xA282EAD8;
    AppendBigEndian(stream, SwapBytes(static_cast<uint32_t>(((content.size() + 4) << 8) | type)));
    AppendBigEndian(stream, SwapBytes(checksum));
    stream += content;
  }
  return {stream, plain};
}

void RequireRoundTrip(Input& input, size_t step) {
  const Compression compression = input.Choice(4) == 0 ? Compression::kZlib : Compression::kSnappy;
  maxcompute::Compressor compressor(compression);
  ByteBuffer body;
  std::string plain;
  do {
    const std::string_view piece = input.Piece();
    compressor.Compress(piece, !input.has_more(), body);
    plain += piece;
  } while (input.has_more());
  Require(Decompress(EncodingOf(compression), body.view(), step) == plain, "other bytes came back");
}

void Run(Input& input) {
  const size_t mode = input.Choice(kModes);
  const size_t step = 1 + input.Choice();
  if (mode == kSnappy) {
    const std::string_view body = input.Piece();
    const std::string plain = Decompress(kSnappyFrames, body, SIZE_MAX);
    Surely([&] { Require(Decompress(kSnappyFrames, body, step) == plain, "the cuts matter"); });
  } else if (mode == kSealedSnappy) {
    const auto [body, plain] = Frame(input);
    const std::string got = Decompress(kSnappyFrames, body, step);
    Require(got.size() >= 1 << 20 || got == plain, "not the chunks' bytes");
  } else if (mode == kRoundTrip) {
    Surely([&] { RequireRoundTrip(input, step); });
  } else {
    const std::string_view encoding = input.OneOf(kLibraries);
    Decompress(encoding, input.Piece(), step * 16);
  }
}

Names Seeds() {
  const std::string text = "tailrace, tailrace, tailrace";
  ByteBuffer body;
  maxcompute::Compressor(Compression::kSnappy).Compress(text, /*is_last=*/true, body);
  const std::string block(body.view().substr(18));
  return {
      Input::Of({kSnappy, 7}, {std::string(body.view())}),
      Input::Of({kSealedSnappy, 7}, {'\0' + block, '\1' + text, "\xFE padding"}),
      Input::Of({kRoundTrip, 7, 0}, {text, text}),
      Input::Of({kRoundTrip, 7, 1}, {text, text}),
      Input::Of({kLibrary, 99, 0}, {Vector("maxcompute/06_zlib.bin").substr(0, 300)}),
      Input::Of({kLibrary, 99, 1}, {Vector("maxcompute/08_zstd.bin").substr(0, 300)}),
      Input::Of({kLibrary, 99, 2}, {Vector("maxcompute/09_lz4.bin").substr(0, 300)}),
  };
}

const Target kTarget("snappy", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
