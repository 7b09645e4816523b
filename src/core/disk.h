#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.h"

// The local file system, with failures as tailrace's errors.
namespace tailrace {

/// Takes a path or a `file:` URI, and refuses other schemes.
std::string AbsoluteLocalPath(std::string_view location);

/// True of the names that hold no data, such as ".staged" and "_SUCCESS", but not of "_day=1".
bool IsHidden(std::string_view name);

struct FileStatus {
  bool is_folder = false;
  bool is_regular = false;
  int64_t size = 0;
  /// Nanoseconds since 1970.
  int64_t modified = 0;
};

/// Follows links. Nothing if there is no such file.
std::optional<FileStatus> StatusOf(const std::string& path);

/// Sorted, and without the hidden ones. None if there is no such folder.
Names VisibleNames(const std::string& folder);

void CheckReadable(const std::string& path);
void MakeFolders(const std::string& path);
void MakeEmptyFile(const std::string& path);
/// False if there is nothing to move.
bool Move(const std::string& from, const std::string& to);
/// With all that is in it, as far as that can be done.
void RemoveFolder(const std::string& path) noexcept;
/// Makes a file's bytes, or a folder's entries, outlive a power cut.
void Sync(const std::string& path);

/// A file's name need not be UTF-8, and what is stored or shown must be.
std::string Printable(std::string_view bytes);
std::string FromPrintable(const std::string& text);

/// `code` is an `errno`.
[[noreturn]] void FailTo(std::string_view verb, const std::string& path, int code);
[[noreturn]] void FailOnFile(std::string_view verb, const std::string& path,
                             const std::exception& cause);

/// Runs `work`, and puts "Cannot VERB PATH: " before the message of its failure.
template <typename Work>
auto NamingFile(std::string_view verb, const std::string& path, Work work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    FailOnFile(verb, path, error);
  }
}

}  // namespace tailrace
