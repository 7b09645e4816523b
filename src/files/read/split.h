#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connector/removal.h"
#include "connector/source.h"

namespace tailrace::files {

/// A file as it was when it was listed.
struct ListedFile {
  /// Absolute.
  std::string path;
  int64_t size = 0;
  int64_t modified = 0;

  bool operator==(const ListedFile&) const = default;
};

/// Part of a file, and how far it has been read; see `Decoding`.
struct FileSplit {
  static FileSplit From(const Split& bytes);
  Split ToBytes() const;

  ListedFile file;
  int64_t begin = 0;
  int64_t end = INT64_MAX;
  int64_t position = 0;
  /// Not `kNone` if the rest was passed over, because the file had gone or changed.
  Removal removal = Removal::kNone;
};

struct EnumeratorState {
  static EnumeratorState From(const std::string& bytes);
  std::string ToBytes() const;

  std::vector<FileSplit> waiting;
  /// Of an endless read: the files that are not new.
  std::vector<ListedFile> known;
  int handed_out = 0;
};

}  // namespace tailrace::files
