#include "files/partition_path.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "core/text.h"

namespace tailrace::files {
namespace {

constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

std::string Escape(std::string_view text, bool escapes_first = false) {
  constexpr std::string_view kUnsafe = "\"#%'*/:=?[\\]^{}";
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_iscntrl(c) || Contains(kUnsafe, c) || (escapes_first && escaped.empty())) {
      escaped += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string Unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i];
    if (byte == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16);
      i += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

bool MeansNull(std::string_view spelled, std::string_view null_name) {
  return spelled == Escape(null_name) || spelled == kHiveNull;
}

}  // namespace

std::string FolderOf(const PartitionLevel& level, std::string_view null_name) {
  // A leading dot would hide the folder.
  const std::string column = Escape(level.column, level.column.starts_with('.'));
  if (!level.value) return column + '=' + Escape(null_name);
  return column + '=' + Escape(*level.value, MeansNull(Escape(*level.value), null_name));
}

std::optional<PartitionLevel> LevelOf(std::string_view folder, std::string_view null_name) {
  const size_t equals = folder.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  PartitionLevel level{Unescape(folder.substr(0, equals))};
  if (const auto value = folder.substr(equals + 1); !MeansNull(value, null_name)) {
    level.value = Unescape(value);
  }
  return level;
}

}  // namespace tailrace::files
