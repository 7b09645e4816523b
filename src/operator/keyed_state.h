#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <string>
#include <string_view>

#include "core/metrics.h"

namespace tailrace {

/// What a stateful operator remembers: bytes by key. Keys fall into a fixed number of groups by a
/// stable hash, and each group is saved and restored by itself.
class KeyedState {
 public:
  static constexpr int kGroups = 128;

  /// Counts its keys in `metrics`.
  explicit KeyedState(Metrics& metrics) : keys_(metrics["state.keys"]) {}

  static int GroupOf(std::string_view key);

  /// Empty if the key has no value. Valid until the state next changes.
  std::string_view Get(std::string_view key) const;

  /// Calls `change` with the key's value, which is empty for a new key. Left empty, the key goes.
  template <typename Change>
  void Update(std::string_view key, Change change) {
    Group& group = groups_[GroupOf(key)];
    const auto [entry, is_new] =
        group.values.try_emplace(absl::string_view(key.data(), key.size()));
    change(entry->second);
    const bool is_gone = entry->second.empty();
    if (is_new != is_gone) keys_ += is_new ? 1 : -1;
    if (group.was_saved) group.changed.insert(entry->first);
    if (is_gone) group.values.erase(entry);
  }

  /// What has changed in the group since it was last saved or restored; at first, all of it.
  std::string SaveChanges(int group);
  /// Applies what `SaveChanges` gave. Each group's saves must come in their order.
  void Restore(std::string_view saved);

 private:
  struct Group {
    absl::flat_hash_map<std::string, std::string> values;
    /// Until a first save, all keys count as changed and none is listed.
    bool was_saved = false;
    absl::flat_hash_set<std::string> changed;
  };

  std::array<Group, kGroups> groups_;
  Counter& keys_;
};

}  // namespace tailrace
