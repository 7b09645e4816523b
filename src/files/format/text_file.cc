#include "files/format/text_file.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/io/transform.h>
#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>
#include <iconv.h>

#include <cerrno>

#include "core/arrow_bridge.h"
#include "core/fail.h"

namespace tailrace::files {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
constexpr size_t kMostRowBytes = 64 << 20;
constexpr std::string_view kLineEnds = "\r\n";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::optional<arrow::Compression::type> CompressionOf(std::string_view path) {
  if (path.ends_with(".gz") || path.ends_with(".gzip")) return arrow::Compression::GZIP;
  if (path.ends_with(".zst")) return arrow::Compression::ZSTD;
  if (path.ends_with(".bz2")) return arrow::Compression::BZ2;
  return std::nullopt;
}

std::shared_ptr<arrow::io::InputStream> Decompress(
    const std::shared_ptr<arrow::io::InputStream>& input, arrow::Compression::type compression) {
  const std::shared_ptr<arrow::util::Codec> codec = Unwrap(arrow::util::Codec::Create(compression));
  return Unwrap(arrow::io::CompressedInputStream::Make(codec.get(), input, Pool()));
}

/// Turns each piece of a stream into UTF-8.
class Transcoder {
 public:
  explicit Transcoder(std::string encoding) : encoding_(std::move(encoding)) {
    iconv_t opened = iconv_open("UTF-8", encoding_.c_str());
    if (encoding_.empty() || reinterpret_cast<intptr_t>(opened) == -1) {
      Fail(ErrorKind::kInvalidArgument,
           "'source.encoding' cannot be '{}'. It takes a name such as UTF-16, CP1252 or GBK.",
           encoding_);
    }
    converter_.reset(opened, iconv_close);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> operator()(
      const std::shared_ptr<arrow::Buffer>& piece) {
    unread_ += std::string_view(*piece);
    std::string text(4 * unread_.size(), '\0');
    char* from = unread_.data();
    char* to = text.data();
    size_t from_left = unread_.size();
    size_t to_left = text.size();
    const bool stopped = iconv(converter_.get(), &from, &from_left, &to, &to_left) == SIZE_MAX;
    // A character may go on in the next piece, unless this is the end.
    if (stopped && (errno != EINVAL || piece->size() == 0)) {
      return arrow::Status::Invalid("it is not in the encoding ", encoding_, ".");
    }
    unread_.erase(0, unread_.size() - from_left);
    text.resize(text.size() - to_left);
    return arrow::Buffer::FromString(std::move(text));
  }

 private:
  std::string encoding_;
  std::shared_ptr<void> converter_;
  std::string unread_;
};

}  // namespace

void CheckEncoding(const std::string& encoding) { const Transcoder opened(encoding); }

bool TextFile::CanSeek(const std::string& path, const FileOptions& options) {
  return !options.encoding && !CompressionOf(path);
}

TextFile::TextFile(std::string path, const FileOptions& options, int64_t offset)
    : path_(std::move(path)),
      options_(&options),
      input_(Open()),
      offset_(std::max<int64_t>(offset - 1, 0)) {
  arrow::util::InitializeUTF8();
  if (CanSeek(path_, options)) {
    Check(dynamic_cast<arrow::io::ReadableFile&>(*input_).Seek(offset_));
  } else {
    for (int64_t left = offset_; left > 0; left -= kBlockBytes) {
      Check(input_->Advance(std::min<int64_t>(left, kBlockBytes)));
    }
  }
  FillThroughLineEnd();
  if (offset > 0) {
    Consume(ThroughLineEnd(0));
  } else if (lines().starts_with(kByteOrderMark)) {
    Consume(kByteOrderMark.size());
  }
  CheckIsUtf8(0);
}

std::shared_ptr<arrow::io::InputStream> TextFile::Open() const {
  std::shared_ptr<arrow::io::InputStream> input =
      Unwrap(arrow::io::ReadableFile::Open(path_, Pool()));
  if (const auto compression = CompressionOf(path_)) input = Decompress(input, *compression);
  if (!options_->encoding) return input;
  return std::make_shared<arrow::io::TransformInputStream>(input, Transcoder(*options_->encoding));
}

bool TextFile::ReadMore() {
  const size_t checked = lines().size();
  if (!FillThroughLineEnd()) return false;
  CheckIsUtf8(checked);
  return true;
}

bool TextFile::FillThroughLineEnd() {
  buffer_.erase(0, start_);
  end_ -= std::exchange(start_, 0);
  while (true) {
    const size_t had = buffer_.size();
    if (had > kMostRowBytes) {
      FailAt(0, "a row is longer than the limit of 64 MiB. A quote may have been left open.");
    }
    buffer_.resize(had + std::max(had, kBlockBytes));
    const size_t read =
        Unwrap(input_->Read(static_cast<int64_t>(buffer_.size() - had), buffer_.data() + had));
    buffer_.resize(had + read);
    if (read == 0) {
      if (had == end_) return false;
      end_ = (buffer_ += '\n').size();
      return true;
    }
    // A carriage return at the very end may be the first half of a line end.
    const size_t whole = buffer_.size() - (buffer_.back() == '\r' ? 1 : 0);
    const size_t end = std::string_view(buffer_.data(), whole).find_last_of(kLineEnds) + 1;
    if (end > end_) {
      end_ = end;
      return true;
    }
  }
}

void TextFile::Consume(size_t bytes) {
  start_ += bytes;
  offset_ += static_cast<int64_t>(bytes);
}

size_t TextFile::ThroughLineEnd(size_t from) const {
  const std::string_view text = lines();
  const size_t end = text.find_first_of(kLineEnds, from);
  if (end == std::string_view::npos) return text.size();
  return end + (text.substr(end).starts_with(kLineEnds) ? 2 : 1);
}

void TextFile::CheckIsUtf8(size_t from) const {
  if (arrow::util::ValidateUTF8(lines().substr(from))) return;
  while (arrow::util::ValidateUTF8(lines().substr(from, ThroughLineEnd(from) - from))) {
    from = ThroughLineEnd(from);
  }
  FailAt(from,
         "it is not UTF-8 text. Save it as UTF-8, or set 'source.encoding' to what it is, such as "
         "UTF-16, CP1252 or GBK.");
}

void TextFile::FailAt(size_t byte, std::string_view problem) const {
  // Only now, since a reader that starts in the middle of a file has not counted its lines.
  const auto input = Open();
  int64_t feeds = 0;
  int64_t returns = 0;
  for (int64_t left = offset_ + static_cast<int64_t>(byte); left > 0; left -= kBlockBytes) {
    const auto block = Unwrap(input->Read(std::min<int64_t>(left, kBlockBytes)));
    feeds += std::ranges::count(std::string_view(*block), '\n');
    returns += std::ranges::count(std::string_view(*block), '\r');
  }
  Fail(ErrorKind::kData, "line {}: {}", 1 + (feeds > 0 ? feeds : returns), problem);
}

}  // namespace tailrace::files
