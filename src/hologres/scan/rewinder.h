#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <vector>

#include "hologres/scan/spill.h"

namespace tailrace::hologres {

/// Gives a shard's rows as they were at some position, from a later scan and the changes between.
///
/// A key that no change touches is as the scan shows it. For any other, its first change tells: an
/// insert means that it was absent, and a retraction carries the row that it had. So it does not
/// matter which of the changes the scan saw. If their keys do not fit in memory, they are shared
/// by hash among several passes over both files.
class Rewinder {
 public:
  static constexpr int64_t kDefaultKeyBytes = 16 << 20;

  /// `key` holds positions of columns. With none, the changes are only counted.
  explicit Rewinder(std::vector<int> key, int64_t key_bytes_per_pass = kDefaultKeyBytes)
      : key_(std::move(key)), key_bytes_per_pass_(key_bytes_per_pass) {}

  void AddScanned(const ChangeBatch& rows) { scanned_.Append(rows); }
  void AddChanges(const ChangeBatch& changes);
  bool saw_changes() const { return saw_changes_; }

  /// Once all is added. Gives nothing at the end; a batch before that may be empty.
  std::optional<ChangeBatch> Next();

 private:
  enum class Stage : uint8_t { kNextPass, kChanges, kScanned };

  size_t passes() const { return 1 + (key_bytes_ / key_bytes_per_pass_); }

  /// The rows of this pass for whose key and kind `keeps` is true, as inserts.
  template <typename Keeps>
  ChangeBatch Select(const ChangeBatch& batch, Keeps keeps) const;
  template <typename Visit>
  void ForEachKey(const ChangeBatch& batch, Visit visit) const;

  std::vector<int> key_;
  int64_t key_bytes_per_pass_;
  Spill scanned_;
  Spill changes_;
  bool saw_changes_ = false;
  int64_t key_bytes_ = 0;

  Stage stage_ = Stage::kNextPass;
  size_t passes_begun_ = 0;
  absl::flat_hash_set<std::string> touched_;
};

}  // namespace tailrace::hologres
