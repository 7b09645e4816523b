#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "state/operator_state.h"

namespace tailrace {

/// What a bag knows of an item.
struct Tally {
  /// How often the item is there. At zero it goes.
  int64_t count = 0;
  /// The owner's to use.
  int64_t note = 0;
  /// When the count last rose, if the state expires.
  Stamp added_at = 0;
};

/// For each key, a sorted multiset of byte strings. A change takes logarithmic time however large
/// its bag, and alters only a few small entries of the keyed state that holds it.
class Bags {
 public:
  /// False to stop. The item is valid until its bag next changes.
  using Visitor = absl::FunctionRef<bool(std::string_view item, const Tally& tally)>;

  explicit Bags(OperatorState& state)
      : roots_(state.Add()), pages_(state.Add()), stamps_items_(state.expires()) {}

  /// Lets `change` alter the item's tally, which is zeros if the item is new.
  void Update(const StateKey& key, std::string_view item, absl::FunctionRef<void(Tally&)> change);
  /// Adds to the item's count, which stops at zero. Gives the count before.
  int64_t Add(const StateKey& key, std::string_view item, int64_t count);

  /// The sum of the counts.
  int64_t Size(const StateKey& key) const;
  /// In ascending order, from the first item that is not below `lowest`.
  void Scan(const StateKey& key, std::string_view lowest, Visitor visit) const;
  // Empty if there is none.
  std::string_view First(const StateKey& key, std::string_view lowest = {}) const;
  std::string_view Last(const StateKey& key) const;

  void Erase(const StateKey& key);
  void Clear(int group);
  /// Erases the bags that last changed before `cutoff`.
  void ExpireKeys(int group, Stamp cutoff);
  /// Erases the items that were last added before it.
  void ExpireItems(int group, Stamp cutoff);

  /// Has a value for each key with a bag.
  const KeyedState& keys() const { return roots_; }

 private:
  class Tree;

  KeyedState& roots_;
  KeyedState& pages_;
  bool stamps_items_;
};

}  // namespace tailrace
