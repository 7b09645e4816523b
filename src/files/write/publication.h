#pragma once

#include <string>

#include "connector/sink.h"

namespace tailrace::files {

/// Files that wait in a hidden folder, and where each goes. That folder exists until all of them
/// have gone, which is how a second commit knows to do nothing.
struct Publication {
  static Publication From(const Committable& bytes);
  Committable ToBytes() const;

  /// Where the file for `targets[index]` waits. Its name has no extension for a wildcard to match.
  std::string StagedPath(size_t index) const;

  /// Finishes what an earlier call began. If it fails, it first undoes its own moves.
  void Commit() const;
  /// Removes the new files after a failed commit.
  void Abandon() const;

  // All paths are absolute.
  std::string staging;
  Names targets = {};
  /// What an overwrite removes, once the new files are in place.
  Names replaced = {};
  /// Empty files to make at the end.
  Names markers = {};
};

}  // namespace tailrace::files
