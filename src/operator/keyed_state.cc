// A save is sealed. It holds the group's number in a byte, and then keys and values, each after its
// length. An empty value removes its key.

#include "operator/keyed_state.h"

#include "core/bytes.h"
#include "core/hash.h"
#include "core/seal.h"

namespace tailrace {
namespace {

constexpr uint8_t kVersion = 1;

}  // namespace

int KeyedState::GroupOf(std::string_view key) {
  return static_cast<int>(StableHash(key) % kGroups);
}

std::string_view KeyedState::Get(std::string_view key) const {
  const auto& values = groups_[GroupOf(key)].values;
  const auto found = values.find(absl::string_view(key.data(), key.size()));
  return found == values.end() ? std::string_view() : found->second;
}

std::string KeyedState::SaveChanges(int group) {
  std::string saved(1, static_cast<char>(group));
  const auto save = [&](std::string_view key, std::string_view value) {
    AppendSized(saved, key);
    AppendSized(saved, value);
  };
  Group& state = groups_.at(group);
  if (std::exchange(state.was_saved, true)) {
    for (const std::string& key : std::exchange(state.changed, {})) save(key, Get(key));
  } else {
    for (const auto& [key, value] : state.values) save(key, value);
  }
  return Seal(kVersion, saved);
}

void KeyedState::Restore(std::string_view saved) {
  ByteReader reader(Unseal(kVersion, saved));
  Group& group = groups_.at(reader.Read<uint8_t>());
  group.was_saved = false;
  while (!reader.rest().empty()) {
    Update(reader.ReadSized(), [&](std::string& value) { value = reader.ReadSized(); });
  }
  group.was_saved = true;
}

}  // namespace tailrace
