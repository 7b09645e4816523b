#include "core/disk.h"

#include <absl/strings/escaping.h>
#include <arrow/util/utf8.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "core/fail.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

bool IsUtf8(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes);
}

void OpenAndSync(const std::string& path, int flags) {
  const int file = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (file < 0) FailTo("write", path, errno);
  const int failure = fsync(file) == 0 ? 0 : errno;
  close(file);
  // Some file systems cannot sync a folder.
  if (failure != 0 && failure != EINVAL) FailTo("write", path, failure);
}

}  // namespace

void FailTo(std::string_view verb, const std::string& path, int code) {
  ErrorKind kind = ErrorKind::kOther;
  if (code == ENOENT) kind = ErrorKind::kNotFound;
  if (code == EACCES || code == EPERM || code == EROFS) kind = ErrorKind::kPermissionDenied;
  Fail(kind, "Cannot {} {}: {}.", verb, Printable(path), std::generic_category().message(code));
}

std::string AbsoluteLocalPath(std::string_view location) {
  const size_t colon = location.find(":/");
  if (colon != std::string_view::npos && colon < location.find('/')) {
    const std::string scheme = AsciiLower(location.substr(0, colon));
    location.remove_prefix(colon + 1);
    if (scheme != "file" || (location.starts_with("//") && !location.starts_with("///"))) {
      // The rest is not shown, since a URI may hold a password.
      Fail(ErrorKind::kUnsupported,
           "Only local paths are supported, and this one starts with '{}://' and a host. Mount or "
           "copy the files, and give a path such as /data or file:///data.",
           scheme);
    }
  }
  std::string path;
  for (const fs::path& part : fs::absolute(location).relative_path()) {
    if (!part.empty() && part != ".") path += "/" + part.string();
  }
  return path.empty() ? "/" : path;
}

bool IsHidden(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !Contains(name, '='));
}

std::optional<FileStatus> StatusOf(const std::string& path) {
  struct stat found{};
  if (stat(path.c_str(), &found) != 0) {
    if (errno == ENOENT) return std::nullopt;
    FailTo("look at", path, errno);
  }
  return FileStatus{S_ISDIR(found.st_mode), S_ISREG(found.st_mode), found.st_size,
                    (found.st_mtim.tv_sec * 1'000'000'000) + found.st_mtim.tv_nsec};
}

Names VisibleNames(const std::string& folder) {
  Names names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (std::string name = entry->path().filename(); !IsHidden(name)) names.push_back(name);
  }
  if (error && error.value() != ENOENT) FailTo("list", folder, error.value());
  std::ranges::sort(names);
  return names;
}

void CheckReadable(const std::string& path) {
  if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0) FailTo("read", path, errno);
}

void MakeFolders(const std::string& path) {
  if (const auto found = StatusOf(path); found && found->is_folder) return;
  const std::string parent = fs::path(path).parent_path();
  MakeFolders(parent);
  std::error_code error;
  fs::create_directory(path, error);
  if (error) FailTo("make the folder", path, error.value());
  Sync(parent);
}

void MakeEmptyFile(const std::string& path) { OpenAndSync(path, O_WRONLY | O_CREAT | O_TRUNC); }

bool Move(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) == 0) return true;
  const int failure = errno;
  if (!StatusOf(from)) return false;
  FailTo("move a file to", to, failure);
}

void RemoveFolder(const std::string& path) noexcept {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void Sync(const std::string& path) { OpenAndSync(path, O_RDONLY); }

std::string Printable(std::string_view bytes) {
  const absl::string_view view(bytes.data(), bytes.size());
  return IsUtf8(bytes) ? absl::Utf8SafeCEscape(view) : absl::CEscape(view);
}

std::string FromPrintable(const std::string& text) {
  std::string bytes;
  if (!absl::CUnescape(text, &bytes)) Fail(ErrorKind::kContinuity, "A saved path is damaged.");
  return bytes;
}

void FailOnFile(std::string_view verb, const std::string& path, const std::exception& cause) {
  const std::string message = cause.what();
  const auto* const error = dynamic_cast<const Error*>(&cause);
  // What else is thrown is Parquet's, for a damaged file.
  const ErrorKind kind = error ? error->kind() : ErrorKind::kData;
  if (message.starts_with("Cannot ")) throw Error(kind, message);
  Fail(kind, "Cannot {} {}: {}", verb, Printable(path),
       IsUtf8(message) ? message : Printable(message));
}

}  // namespace tailrace
