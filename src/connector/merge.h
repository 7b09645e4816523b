#pragma once

#include <vector>

#include "core/change_batch.h"
#include "core/text.h"

// Netting changes per key, for the sinks that apply them by one.
namespace tailrace {

/// Drops the first half of each update that keeps its key, so that the row is never absent.
ChangeBatch WithoutReplacedRows(const ChangeBatch& changes, const Names& key);

struct MergeRules {
  /// False if every change must be applied, as what one does depends on the one before.
  bool merges = true;
  /// An addition does nothing to a key that has a row.
  bool keeps_first = false;
  /// An addition leaves nothing of the row that it replaces, so no deletion need come first.
  bool replaces_whole_row = false;
  /// False if one key's change can bear on another's row. Changes then keep their order.
  bool keys_are_independent = true;
};

/// Positions of changes. No key stands twice in either list, and the retractions come first.
struct Round {
  std::vector<int32_t> retractions;
  std::vector<int32_t> additions;
};

/// Applying the rounds in order has the effect of applying the changes in theirs. No key is NULL.
std::vector<Round> MergeChanges(const ChangeBatch& changes, const Names& key,
                                const MergeRules& rules);

}  // namespace tailrace
