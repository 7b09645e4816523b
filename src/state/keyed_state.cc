// docs/checkpoint-format.md describes the bytes of a save.

#include "state/keyed_state.h"

#include <bit>
#include <new>
#include <numeric>
#include <utility>

#include "core/bytes.h"
#include "state/arena.h"

namespace tailrace {
namespace {

/// Added to a group's number if the save holds all its keys.
constexpr int kWhole = kKeyGroups;

/// The key's bytes and then the value's follow it.
struct Entry {
  static size_t BlockSize(size_t key_size, size_t value_size) {
    return Arena::BlockSize(sizeof(Entry) + key_size + value_size);
  }

  size_t block_size() const { return BlockSize(key_size, value_size); }
  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  std::string_view key() { return {bytes(), key_size}; }
  std::string_view value() { return {bytes() + key_size, value_size}; }

  uint32_t key_size : 31;
  /// Since the last save.
  uint32_t has_changed : 1;
  uint32_t value_size;
  Stamp changed_at;
};

struct [[gnu::packed]] Slot {
  Entry* entry = nullptr;
  uint32_t tag = 0;
};

struct EntryHeader {
  uint32_t key_size;
  uint32_t value_size;
  Stamp changed_at;
};

/// An empty value removes its key.
void AppendEntry(std::string& saved, std::string_view key, std::string_view value, Stamp time) {
  const size_t start = saved.size();
  saved.resize(start + sizeof(EntryHeader) + key.size() + value.size());
  const EntryHeader header{SwapBytes(static_cast<uint32_t>(key.size())),
                           SwapBytes(static_cast<uint32_t>(value.size())), SwapBytes(time)};
  std::memcpy(&saved[start], &header, sizeof(header));
  std::ranges::copy(value, std::ranges::copy(key, &saved[start + sizeof(header)]).out);
}

void Fetch(const void* bytes) {
  __builtin_prefetch(bytes);
  // NOLINTNEXTLINE(portability-no-assembler)
  asm volatile("");  // GCC drops the calls of a function that only prefetches.
}

}  // namespace

/// A table with linear probing. Unlike Abseil's, it lets a batch prefetch both a key's slot and its
/// entry, and needs no other memory on the way.
class alignas(64) KeyedState::Group {
 public:
  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { FreeLargeEntries(); }

  int64_t size() const { return static_cast<int64_t>(size_); }
  int64_t bytes() const { return static_cast<int64_t>(bytes_ + (slots_.size() * sizeof(Slot))); }

  const Slot& HomeOf(const StateKey& key) const { return slots_[key.tag() & mask()]; }
  Entry* Find(const StateKey& key) const { return slots_[PositionOf(key)].entry; }

  void Prefetch(const StateKey& key) const {
    size_t i = key.tag() & mask();
    while (slots_[i].entry != nullptr && slots_[i].tag != key.tag()) i = (i + 1) & mask();
    const auto* const entry = reinterpret_cast<const char*>(slots_[i].entry);
    if (entry == nullptr) return;
    Fetch(entry);
    Fetch(entry + 48);
  }

  /// The key's entry, with room for a value of this size. What an old one held stays only if the
  /// size does.
  Entry& Resize(const StateKey& key, size_t value_size, Stamp now, bool& is_new) {
    if (4 * (size_ + 1) > 3 * slots_.size()) Rehash(2 * slots_.size());
    Slot& slot = slots_[PositionOf(key)];
    is_new = slot.entry == nullptr;
    const bool has_changed = !is_new && slot.entry->has_changed != 0;
    const size_t block_size = Entry::BlockSize(key.bytes().size(), value_size);
    if (is_new || slot.entry->block_size() != block_size) {
      Entry* const old = slot.entry;
      slot = {Allocate(key.bytes(), block_size), key.tag()};
      if (is_new) ++size_;
      if (!is_new) Free(old);
    }
    if (!has_changed) NoteChange(key.bytes());
    slot.entry->has_changed = 1;
    slot.entry->value_size = static_cast<uint32_t>(value_size);
    slot.entry->changed_at = now;
    return *slot.entry;
  }

  void Erase(const StateKey& key) {
    size_t hole = PositionOf(key);
    Entry* const entry = slots_[hole].entry;
    if (entry == nullptr) return;
    if (entry->has_changed == 0) NoteChange(key.bytes());
    Free(entry);
    // Those that had to pass the hole move up into it.
    for (size_t next = (hole + 1) & mask(); slots_[next].entry != nullptr;
         next = (next + 1) & mask()) {
      if (((next - slots_[next].tag) & mask()) >= ((next - hole) & mask())) {
        slots_[std::exchange(hole, next)] = slots_[next];
      }
    }
    slots_[hole] = {};
    if (--size_ < slots_.size() / 8 && slots_.size() > kFewSlots) Rehash(slots_.size() / 2);
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    constexpr size_t kAhead = 16;
    for (size_t i = 0; i < slots_.size(); ++i) {
      Fetch(slots_[(i + kAhead) & mask()].entry);
      if (slots_[i].entry != nullptr) visit(*slots_[i].entry);
    }
  }

  void Clear() {
    if (was_saved_) ForEach([&](Entry& entry) { NoteChange(entry.key()); });
    FreeLargeEntries();
    slots_ = std::vector<Slot>(2);
    arena_ = {};
    size_ = bytes_ = 0;
  }

  bool was_saved() const { return was_saved_; }

  /// The keys that have changed since the last call, each after its length, and some more than
  /// once. The first call gives none.
  std::string TakeChangedKeys() {
    was_saved_ = true;
    return std::exchange(changed_keys_, {});
  }

  /// Runs `restore`, whose changes need no saving.
  template <typename Restore>
  void WithoutTracking(Restore restore) {
    was_saved_ = false;
    restore();
    was_saved_ = true;
  }

 private:
  static constexpr size_t kFewSlots = 64;

  size_t mask() const { return slots_.size() - 1; }

  /// Where the key is, or else belongs.
  size_t PositionOf(const StateKey& key) const {
    for (size_t i = key.tag() & mask();; i = (i + 1) & mask()) {
      const Slot& slot = slots_[i];
      if (slot.entry == nullptr) return i;
      if (slot.tag == key.tag() && slot.entry->key() == key.bytes()) return i;
    }
  }

  void Rehash(size_t count) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
      if (slot.entry == nullptr) continue;
      size_t i = slot.tag & mask();
      while (slots_[i].entry != nullptr) i = (i + 1) & mask();
      slots_[i] = slot;
    }
  }

  Entry* Allocate(std::string_view key, size_t block_size) {
    const bool is_large = block_size > Arena::kLargestBlock;
    void* const block = is_large ? ::operator new(block_size) : arena_.Allocate(block_size);
    large_entries_ += is_large ? 1 : 0;
    bytes_ += block_size;
    auto* const entry = new (block) Entry{static_cast<uint32_t>(key.size()), 0, 0, 0};
    key.copy(entry->bytes(), key.size());
    return entry;
  }

  void Free(Entry* entry) {
    const size_t block_size = entry->block_size();
    bytes_ -= block_size;
    if (block_size <= Arena::kLargestBlock) {
      arena_.Free(reinterpret_cast<char*>(entry), block_size);
    } else {
      --large_entries_;
      ::operator delete(entry);
    }
  }

  void FreeLargeEntries() {
    if (large_entries_ == 0) return;
    ForEach([&](Entry& entry) { Free(&entry); });
  }

  void NoteChange(std::string_view key) {
    if (was_saved_) AppendSized(changed_keys_, key);
  }

  /// Their number is a power of two, and one is always empty.
  std::vector<Slot> slots_ = std::vector<Slot>(2);
  size_t size_ = 0;
  size_t bytes_ = 0;
  size_t large_entries_ = 0;
  /// Until a first save, all keys count as changed and none is listed.
  bool was_saved_ = false;
  std::string changed_keys_;
  Arena arena_;
};

KeyedState::KeyedState() : groups_(kKeyGroups) {}

KeyedState::~KeyedState() = default;

std::string_view KeyedState::Get(const StateKey& key) const {
  Entry* const entry = groups_[key.group()].Find(key);
  return entry == nullptr ? std::string_view() : entry->value();
}

void KeyedState::Put(const StateKey& key, std::string_view value) {
  Group& group = groups_[key.group()];
  if (value.empty()) {
    group.Erase(key);
    return;
  }
  bool is_new = false;
  Entry& entry = group.Resize(key, value.size(), now_, is_new);
  value.copy(entry.bytes() + entry.key_size, value.size());
}

char* KeyedState::Edit(const StateKey& key, size_t size) {
  bool is_new = false;
  Entry& entry = groups_[key.group()].Resize(key, size, now_, is_new);
  char* const value = entry.bytes() + entry.key_size;
  if (is_new) std::memset(value, 0, size);
  return value;
}

void KeyedState::PrefetchSlot(const StateKey& key) const {
  Fetch(&groups_[key.group()].HomeOf(key));
}

void KeyedState::PrefetchEntry(const StateKey& key) const { groups_[key.group()].Prefetch(key); }

void KeyedState::ForEach(int group, const Visitor& visit) const {
  groups_[group].ForEach([&](Entry& entry) { visit(StateKey(entry.key(), group), entry.value()); });
}

void KeyedState::Clear(int group) { groups_[group].Clear(); }

void KeyedState::Expire(int group, Stamp cutoff,
                        const std::function<void(const StateKey&)>& forget) {
  std::vector<std::string> expired;
  groups_[group].ForEach([&](Entry& entry) {
    if (entry.changed_at < cutoff) expired.emplace_back(entry.key());
  });
  for (const std::string& bytes : expired) {
    const StateKey key(bytes, group);
    if (forget) forget(key);
    Erase(key);
  }
}

int64_t KeyedState::CountKeys() const {
  return std::transform_reduce(groups_.begin(), groups_.end(), int64_t{0}, std::plus(),
                               std::mem_fn(&Group::size));
}

int64_t KeyedState::CountBytes() const {
  return std::transform_reduce(groups_.begin(), groups_.end(), int64_t{0}, std::plus(),
                               std::mem_fn(&Group::bytes));
}

std::string KeyedState::SaveChanges(int group) {
  Group& entries = groups_.at(group);
  if (!entries.was_saved() && entries.size() > 0) return SaveAll(group);
  const std::string changed = entries.TakeChangedKeys();
  if (changed.empty()) return {};
  std::string saved(1, static_cast<char>(group));
  for (ByteReader keys(changed); !keys.rest().empty();) {
    const StateKey key(keys.ReadSized(), group);
    if (Entry* const entry = entries.Find(key); entry == nullptr) {
      AppendEntry(saved, key.bytes(), {}, 0);
    } else if (entry->has_changed != 0) {
      AppendEntry(saved, key.bytes(), entry->value(), entry->changed_at);
      entry->has_changed = 0;
    }
  }
  return saved;
}

std::string KeyedState::SaveAll(int group) {
  Group& entries = groups_.at(group);
  entries.TakeChangedKeys();
  std::string saved(1, static_cast<char>(group + kWhole));
  entries.ForEach([&](Entry& entry) {
    AppendEntry(saved, entry.key(), entry.value(), entry.changed_at);
    entry.has_changed = 0;
  });
  return saved;
}

void KeyedState::Restore(std::string_view saved) {
  ByteReader reader(saved);
  const int first = reader.Read<uint8_t>();
  const int group = first % kWhole;
  Group& entries = groups_.at(group);
  entries.WithoutTracking([&] {
    if (first >= kWhole) entries.Clear();
    while (!reader.rest().empty()) {
      const EntryHeader header{reader.Read<uint32_t>(), reader.Read<uint32_t>(),
                               reader.Read<Stamp>()};
      const StateKey key(reader.Take(header.key_size), group);
      Put(key, reader.Take(header.value_size));
      if (Entry* const entry = entries.Find(key)) {
        entry->has_changed = 0;
        entry->changed_at = header.changed_at;
      }
    }
  });
}

}  // namespace tailrace
