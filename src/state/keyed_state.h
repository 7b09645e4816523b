#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/hash.h"

namespace tailrace {

/// Keys fall into this many groups by a stable hash. A group is what one thread works on, and what
/// is saved and restored by itself.
constexpr int kKeyGroups = 128;

/// Seconds since 1970.
using Stamp = uint32_t;

/// Refers to its bytes.
class StateKey {
 public:
  explicit StateKey(std::string_view bytes) : bytes_(bytes), hash_(StableHash(bytes)) {}
  /// For an entry that belongs to a key of this group.
  StateKey(std::string_view bytes, int group)
      : bytes_(bytes), hash_((StableHash(bytes) / kKeyGroups * kKeyGroups) + group) {}

  std::string_view bytes() const { return bytes_; }
  int group() const { return static_cast<int>(hash_ % kKeyGroups); }
  /// The part of the hash that tells a group's keys apart.
  uint32_t tag() const { return static_cast<uint32_t>(hash_ >> 32); }

  bool operator==(const StateKey& other) const {
    return hash_ == other.hash_ && bytes_ == other.bytes_;
  }

 private:
  std::string_view bytes_;
  uint64_t hash_;
};

/// What a stateful operator remembers: bytes by key. Threads may use it at once for keys of
/// different groups. A key with an empty value does not exist.
class KeyedState {
 public:
  using Visitor = std::function<void(const StateKey& key, std::string_view value)>;

  KeyedState();
  KeyedState(const KeyedState&) = delete;
  KeyedState& operator=(const KeyedState&) = delete;
  ~KeyedState();

  /// Valid until the key next changes.
  std::string_view Get(const StateKey& key) const;
  /// Neither argument may refer to this state's own bytes.
  void Put(const StateKey& key, std::string_view value);
  void Erase(const StateKey& key) { Put(key, {}); }
  /// A value that always has this size, to be changed in place. A new one is zeros.
  char* Edit(const StateKey& key, size_t size);

  // A search is two cache misses. Called well ahead and in this order, these hide them.
  void PrefetchSlot(const StateKey& key) const;
  void PrefetchEntry(const StateKey& key) const;

  /// `visit` must not change the group.
  void ForEach(int group, const Visitor& visit) const;
  void Clear(int group);

  /// Later changes count as made at this time.
  void SetTime(Stamp now) { now_ = now; }
  Stamp time() const { return now_; }
  /// Erases the keys that last changed before `cutoff`, each after a call of `forget`.
  void Expire(int group, Stamp cutoff, const std::function<void(const StateKey&)>& forget = {});

  int64_t CountKeys() const;
  int64_t CountBytes() const;

  /// What has changed in the group since it was last saved or restored. Empty if nothing has.
  std::string SaveChanges(int group);
  /// The whole group, in place of its earlier saves.
  std::string SaveAll(int group);
  /// Applies a save. Each group's must come in their order.
  void Restore(std::string_view saved);

 private:
  class Group;

  std::vector<Group> groups_;
  Stamp now_ = 0;
};

}  // namespace tailrace
