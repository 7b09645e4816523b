#include "maxcompute/codec/compression.h"

#include <arrow/util/compression.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "core/text.h"
#include "maxcompute/codec/wire.h"

namespace tailrace::maxcompute {
namespace {

using namespace std::string_view_literals;

// Snappy's framing format, which no Snappy library for C++ has.
constexpr std::string_view kSnappyOpening = "\xFF\x06\0\0sNaPpY"sv;
constexpr size_t kSnappyChunk = 65'536;
constexpr size_t kChunkHeader = 4;
constexpr size_t kChunkChecksum = 4;
enum ChunkType : uint8_t { kCompressed = 0, kStored = 1, kPadding = 0xFE };

uint8_t* Unsigned(const char* bytes) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(bytes));
}

uint32_t MaskedChecksum(std::string_view bytes) {
  return std::rotr(Crc32c::Of(bytes), 15) + 0xA282EAD8;
}

arrow::util::Codec& Snappy() {
  static const auto kCodec = Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  return *kCodec;
}

void AppendSnappyChunk(std::string_view bytes, ByteBuffer& body) {
  const int64_t room = Snappy().MaxCompressedLen(std::ssize(bytes), Unsigned(bytes.data()));
  char* const chunk = body.Room(kChunkHeader + kChunkChecksum + room);
  char* const content = chunk + kChunkHeader + kChunkChecksum;
  const int64_t size =
      Unwrap(Snappy().Compress(std::ssize(bytes), Unsigned(bytes.data()), room, Unsigned(content)));
  const std::array<uint32_t, 2> header{
      static_cast<uint32_t>(size + kChunkChecksum) << 8 | kCompressed, MaskedChecksum(bytes)};
  std::memcpy(chunk, header.data(), sizeof(header));
  body.EndAt(content + size);
}

class SnappyFrames final : public Decompressor {
 public:
  void Decompress(std::string_view& input, ByteBuffer& output, size_t wanted) override {
    while (output.size() < wanted && input.size() >= kChunkHeader) {
      const auto header = Load<uint32_t>(input.data());
      const size_t size = kChunkHeader + (header >> 8);
      if (input.size() < size) return;
      const auto type = static_cast<uint8_t>(header);
      if (!std::exchange(has_begun_, true) && !input.starts_with(kSnappyOpening)) {
        FailDamaged("a Snappy stream without its opening");
      }
      // The format lets a reader skip more types, but one flipped bit makes those out of data.
      if (type != kPadding && !input.starts_with(kSnappyOpening)) {
        Unpack(type, input.substr(0, size).substr(kChunkHeader), output);
      }
      input.remove_prefix(size);
    }
  }

 private:
  static void Unpack(uint8_t type, std::string_view chunk, ByteBuffer& output) {
    if (type > kStored || chunk.size() < kChunkChecksum) FailDamaged("an unknown Snappy chunk");
    const std::string_view content = chunk.substr(kChunkChecksum);
    const size_t before = output.size();
    if (type == kStored) {
      output.Append(content);
    } else {
      char* const out = output.Room(kSnappyChunk);
      const auto size = Snappy().Decompress(std::ssize(content), Unsigned(content.data()),
                                            kSnappyChunk, Unsigned(out));
      if (!size.ok()) FailDamaged("a Snappy chunk that does not decompress");
      output.EndAt(out + *size);
    }
    if (MaskedChecksum(output.view().substr(before)) != Load<uint32_t>(chunk.data())) {
      FailDamaged("a Snappy chunk with the wrong checksum");
    }
  }

  bool has_begun_ = false;
};

/// By ISA-L, which is several times as fast as zlib.
class Inflater final : public Decompressor {
 public:
  Inflater() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_ZLIB;
  }

  void Decompress(std::string_view& input, ByteBuffer& output, size_t wanted) override {
    if (is_complete() || output.size() >= wanted) return;
    state_.next_in = Unsigned(input.data());
    state_.avail_in = static_cast<uint32_t>(input.size());
    state_.avail_out = static_cast<uint32_t>(wanted - output.size());
    state_.next_out = Unsigned(output.Room(state_.avail_out));
    if (isal_inflate(&state_) != ISAL_DECOMP_OK) FailDamaged("zlib data that does not decompress");
    input.remove_prefix(input.size() - state_.avail_in);
    output.EndAt(reinterpret_cast<char*>(state_.next_out));
  }

  bool is_complete() const override { return state_.block_state == ISAL_BLOCK_FINISH; }

 private:
  inflate_state state_{};
};

class ArrowCodec final : public Decompressor {
 public:
  explicit ArrowCodec(arrow::Compression::type type)
      : stream_(Unwrap(Unwrap(arrow::util::Codec::Create(type))->MakeDecompressor())) {}

  void Decompress(std::string_view& input, ByteBuffer& output, size_t wanted) override {
    while (!is_complete() && output.size() < wanted) {
      const size_t room = wanted - output.size();
      char* const out = output.Room(room);
      const auto step = stream_->Decompress(std::ssize(input), Unsigned(input.data()),
                                            static_cast<int64_t>(room), Unsigned(out));
      if (!step.ok()) FailDamaged("data that does not decompress");
      if (step->bytes_read == 0 && step->bytes_written == 0) return;
      input.remove_prefix(step->bytes_read);
      output.EndAt(out + step->bytes_written);
    }
  }

  bool is_complete() const override { return stream_->IsFinished(); }

 private:
  std::shared_ptr<arrow::util::Decompressor> stream_;
};

}  // namespace

std::string_view EncodingOf(Compression compression) {
  return std::array{""sv, "deflate"sv, "x-snappy-framed"sv}.at(static_cast<size_t>(compression));
}

std::unique_ptr<Decompressor> Decompressor::For(std::string_view encoding) {
  const std::string name = AsciiLower(encoding);
  if (name.empty() || name == "identity") return nullptr;
  if (name == EncodingOf(Compression::kSnappy)) return std::make_unique<SnappyFrames>();
  if (name == EncodingOf(Compression::kZlib)) return std::make_unique<Inflater>();
  if (name == "zstd") return std::make_unique<ArrowCodec>(arrow::Compression::ZSTD);
  if (name == "x-lz4-frame") return std::make_unique<ArrowCodec>(arrow::Compression::LZ4_FRAME);
  Fail(ErrorKind::kUnsupported,
       "The answer is compressed as '{}', which tailrace does not know. Try "
       "compress_algorithm='RAW'.",
       encoding);
}

bool Decompressor::Drain(ByteBuffer& input, ByteBuffer& output, size_t wanted) {
  std::string_view rest = input.view().substr(consumed_);
  Decompress(rest, output, wanted);
  consumed_ = input.size() - rest.size();
  const bool has_more = output.size() >= wanted;
  if (!has_more) input.DropFront(std::exchange(consumed_, 0));
  return has_more;
}

void Compressor::Compress(std::string_view piece, bool is_last, ByteBuffer& body) {
  switch (compression_) {
    case Compression::kRaw:
      body.Append(piece);
      break;
    case Compression::kZlib:
      Deflate(piece, is_last, body);
      break;
    case Compression::kSnappy:
      if (!std::exchange(has_begun_, true)) body.Append(kSnappyOpening);
      for (size_t at = 0; at < piece.size(); at += kSnappyChunk) {
        AppendSnappyChunk(piece.substr(at, kSnappyChunk), body);
      }
      break;
  }
}

void Compressor::Deflate(std::string_view piece, bool is_last, ByteBuffer& body) {
  struct Workspace {
    isal_zstream stream;
    std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> tables;
  };
  thread_local const auto kWorkspace = std::make_unique<Workspace>();
  if (!std::exchange(has_begun_, true)) body.Append("\x78\x01");  // zlib's header.

  // Each piece is deflated by itself, and ends on a whole byte.
  isal_zstream& stream = kWorkspace->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = kWorkspace->tables.data();
  stream.level_buf_size = kWorkspace->tables.size();
  stream.flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream.end_of_stream = is_last ? 1 : 0;
  stream.next_in = Unsigned(piece.data());
  stream.avail_in = static_cast<uint32_t>(piece.size());
  stream.avail_out = static_cast<uint32_t>(piece.size() + (piece.size() / 8) + 1024);
  stream.next_out = Unsigned(body.Room(stream.avail_out));
  if (const int status = isal_deflate_stateless(&stream); status != COMP_OK) {
    Fail(ErrorKind::kOther, "ISA-L failed to compress, with status {}.", status);
  }
  body.EndAt(reinterpret_cast<char*>(stream.next_out));
  adler_ = isal_adler32(adler_, Unsigned(piece.data()), piece.size());
  if (is_last) body.AppendValue(SwapBytes(adler_));
}

}  // namespace tailrace::maxcompute
