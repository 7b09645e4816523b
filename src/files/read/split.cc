#include "files/read/split.h"

#include "core/disk.h"
#include "core/stored.h"

namespace tailrace::files {
namespace {

constexpr int kVersion = 1;

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by their arguments' namespace.
void to_json(nlohmann::json& json, const ListedFile& file) {
  json = {{"path", Printable(file.path)}, {"size", file.size}, {"modified", file.modified}};
}

void from_json(const nlohmann::json& json, ListedFile& file) {
  file = {FromPrintable(json.at("path")), json.at("size"), json.at("modified")};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileSplit, file, begin, end, position, removal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnumeratorState, waiting, known, handed_out)
// NOLINTEND(misc-use-internal-linkage)

FileSplit FileSplit::From(const Split& bytes) {
  return UnpackAs<FileSplit>(kVersion, "file", bytes);
}

Split FileSplit::ToBytes() const { return Pack(kVersion, "file", *this); }

EnumeratorState EnumeratorState::From(const std::string& bytes) {
  return UnpackAs<EnumeratorState>(kVersion, "files", bytes);
}

std::string EnumeratorState::ToBytes() const { return Pack(kVersion, "files", *this); }

}  // namespace tailrace::files
