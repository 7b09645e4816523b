#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "files/options.h"

namespace arrow::io {
class InputStream;
}

namespace tailrace::files {

/// A window of whole lines of valid UTF-8 that moves over a file. Offsets are in the text, after
/// any decompression and decoding.
class TextFile {
 public:
  /// False if it can be read only from its start.
  static bool CanSeek(const std::string& path, const FileOptions& options);

  /// At the first line that starts at `offset` or later.
  TextFile(std::string path, const FileOptions& options, int64_t offset);

  /// Each has its line end, the file's last too.
  std::string_view lines() const { return {buffer_.data() + start_, end_ - start_}; }
  int64_t offset() const { return offset_; }

  /// Adds to `lines`, which may move. False at the end of the file.
  bool ReadMore();
  void Consume(size_t bytes);
  /// The bytes of `lines` up to the first line end at `from` or later, and that end.
  size_t ThroughLineEnd(size_t from) const;

  /// Names the line that holds this byte of `lines`.
  [[noreturn]] void FailAt(size_t byte, std::string_view problem) const;

 private:
  std::shared_ptr<arrow::io::InputStream> Open() const;
  bool FillThroughLineEnd();
  void CheckIsUtf8(size_t from) const;

  std::string path_;
  const FileOptions* options_;
  std::shared_ptr<arrow::io::InputStream> input_;
  std::string buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  int64_t offset_ = 0;
};

/// Throws unless text can be read in this encoding.
void CheckEncoding(const std::string& encoding);

}  // namespace tailrace::files
