#pragma once

#include <optional>
#include <string>
#include <string_view>

// Hive's folders, "column=value", in which unsafe characters are spelled as %XX.
namespace tailrace::files {

struct PartitionLevel {
  std::string column;
  std::optional<std::string> value;
};

std::string FolderOf(const PartitionLevel& level, std::string_view null_name);

/// Nothing if it is not such a folder.
std::optional<PartitionLevel> LevelOf(std::string_view folder, std::string_view null_name);

}  // namespace tailrace::files
