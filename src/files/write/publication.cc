#include "files/write/publication.h"

#include <cstdio>
#include <ranges>
#include <set>

#include "core/disk.h"
#include "core/log.h"
#include "core/stored.h"

namespace tailrace::files {
namespace {

constexpr int kVersion = 1;

template <typename Convert>
Names Converted(const Names& paths, Convert convert) {
  Names converted;
  for (const std::string& path : paths) converted.push_back(convert(path));
  return converted;
}

std::string ParentOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

/// Moves files, and moves them back unless it is told that all went well.
class Moves {
 public:
  Moves() = default;
  Moves(const Moves&) = delete;
  Moves& operator=(const Moves&) = delete;

  ~Moves() {
    for (const auto& [from, to] : std::views::reverse(done_)) {
      static_cast<void>(std::rename(to.c_str(), from.c_str()));  // Nothing more can be done.
    }
  }

  bool Try(const std::string& from, const std::string& to) {
    if (!Move(from, to)) return false;
    done_.emplace_back(from, to);
    return true;
  }

  void Keep() { done_.clear(); }

 private:
  std::vector<std::pair<std::string, std::string>> done_;
};

void SyncParents(const Names& paths) {
  std::set<std::string> folders;
  for (const std::string& path : paths) folders.insert(ParentOf(path));
  for (const std::string& folder : folders) {
    if (StatusOf(folder)) Sync(folder);
  }
}

/// Whoever reads the folder may have moved the file since, so this is no reason to stop the job.
void ExpectPublished(const std::string& target) {
  if (StatusOf(target)) return;
  LogWarning(
      fmt::format("{} is neither staged nor published. Unless it was published and then "
                  "moved, its rows are lost.",
                  Printable(target)));
}

}  // namespace

Publication Publication::From(const Committable& bytes) {
  return Unpack(kVersion, bytes, [](const nlohmann::json& stored) {
    const nlohmann::json& parts = stored.at("publication");
    const auto paths = [&](const char* name) { return Converted(parts.at(name), FromPrintable); };
    return Publication{FromPrintable(parts.at("staging")), paths("targets"), paths("replaced"),
                       paths("markers")};
  });
}

Committable Publication::ToBytes() const {
  return Pack(kVersion, "publication",
              nlohmann::json{{"staging", Printable(staging)},
                             {"targets", Converted(targets, Printable)},
                             {"replaced", Converted(replaced, Printable)},
                             {"markers", Converted(markers, Printable)}});
}

std::string Publication::StagedPath(size_t index) const {
  return fmt::format("{}/new-{}", staging, index);
}

void Publication::Commit() const {
  if (!StatusOf(staging)) {
    std::ranges::for_each(targets, ExpectPublished);
    return;
  }
  for (const std::string& target : targets) MakeFolders(ParentOf(target));
  Moves moves;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (moves.Try(StagedPath(i), targets[i])) continue;
    if (!replaced.empty() && !StatusOf(targets[i])) {
      Fail(ErrorKind::kContinuity, "The new file for {} has gone, so nothing is overwritten.",
           Printable(targets[i]));
    }
    ExpectPublished(targets[i]);
  }
  SyncParents(targets);
  for (size_t i = 0; i < replaced.size(); ++i) {
    moves.Try(replaced[i], fmt::format("{}/old-{}", staging, i));
  }
  SyncParents(replaced);
  std::ranges::for_each(markers, MakeEmptyFile);
  moves.Keep();
  RemoveFolder(staging);
}

void Publication::Abandon() const {
  // An old file that could not be moved back is still in there, and must not go.
  for (size_t i = 0; i < targets.size(); ++i) static_cast<void>(std::remove(StagedPath(i).c_str()));
  static_cast<void>(std::remove(staging.c_str()));
}

}  // namespace tailrace::files
