#include "files/write/overwrite.h"

#include <filesystem>

#include "core/disk.h"
#include "core/fail.h"

namespace tailrace::files {

Names FilesToReplace(const std::string& folder, FileFormat format) {
  const std::string extension = '.' + NameOf(format);
  Names files;
  for (const std::string& name : VisibleNames(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto status = StatusOf(path);
    if (!status) continue;
    if (status->is_folder && Contains(name, '=') && !std::filesystem::is_symlink(path)) {
      std::ranges::move(FilesToReplace(path, format), std::back_inserter(files));
    } else if (status->is_regular && (name.starts_with("part-") || name.ends_with(extension))) {
      files.push_back(path);
    } else {
      Fail(ErrorKind::kSetup,
           "Nothing is overwritten, since {} is neither a {} file nor a partition. Move it away, "
           "or write to a folder of its own.",
           Printable(path), NameOf(format));
    }
  }
  return files;
}

}  // namespace tailrace::files
