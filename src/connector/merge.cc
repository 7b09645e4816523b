#include "connector/merge.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "connector/key_set.h"

namespace tailrace {
namespace {

/// Gives each change its round, or `kDropped`.
class Scheduler {
 public:
  static constexpr int32_t kDropped = -1;

  Scheduler(const MergeRules& rules, int32_t keys) : rules_(rules), latest_(keys) {}

  void Add(int32_t key, bool retracts) {
    if (!rules_.keys_are_independent && retracts && last_was_addition_) first_open_round_ = rounds_;
    last_was_addition_ = !retracts;
    Latest& latest = latest_[key];
    if (latest.round < first_open_round_) latest = {first_open_round_};

    const bool repeats = latest.addition != kNoRow || (retracts && latest.retraction != kNoRow);
    if (repeats && !rules_.merges) latest = {latest.round + 1};
    if (!rules_.keys_are_independent) first_open_round_ = latest.round;
    if (!retracts && rules_.keeps_first && latest.addition != kNoRow) {
      round_of_.push_back(kDropped);
      return;
    }
    Drop(latest.addition);
    if (retracts || (rules_.merges && rules_.replaces_whole_row)) Drop(latest.retraction);
    (retracts ? latest.retraction : latest.addition) = static_cast<int32_t>(round_of_.size());
    round_of_.push_back(latest.round);
    rounds_ = std::max(rounds_, latest.round + 1);
  }

  int32_t rounds() const { return rounds_; }
  const std::vector<int32_t>& round_of() const { return round_of_; }

 private:
  /// A key's changes in the last round that has any.
  struct Latest {
    int32_t round = 0;
    int32_t retraction = kNoRow;
    int32_t addition = kNoRow;
  };

  void Drop(int32_t& row) {
    if (row != kNoRow) round_of_[std::exchange(row, kNoRow)] = kDropped;
  }

  MergeRules rules_;
  std::vector<Latest> latest_;
  std::vector<int32_t> round_of_;
  int32_t rounds_ = 0;
  int32_t first_open_round_ = 0;
  bool last_was_addition_ = false;
};

}  // namespace

// After a join, an update is a run of -U and then a run of +U.
ChangeBatch WithoutReplacedRows(const ChangeBatch& changes, const Names& key) {
  const std::vector<RowKind>& kinds = changes.kinds();
  if (!Contains(kinds, RowKind::kUpdateBefore)) return changes;
  const KeySet keys(ColumnsNamed(*changes.rows(), key));
  std::vector<int32_t> update_of_key(keys.size(), -1);
  std::vector<int32_t> kept;
  int32_t update = 0;
  for (auto row = static_cast<int32_t>(kinds.size()); row-- > 0;) {
    const int32_t number = keys.numbers()[row];
    if (kinds[row] == RowKind::kUpdateBefore) {
      if (number == kNoRow || update_of_key[number] != update) kept.push_back(row);
      continue;
    }
    kept.push_back(row);
    const bool adds = kinds[row] == RowKind::kUpdateAfter;
    if (!adds || (row + 1 < std::ssize(kinds) && kinds[row + 1] != RowKind::kUpdateAfter)) ++update;
    if (adds && number != kNoRow) update_of_key[number] = update;
  }
  std::ranges::reverse(kept);
  return changes.Take(kept);
}

std::vector<Round> MergeChanges(const ChangeBatch& changes, const Names& key,
                                const MergeRules& rules) {
  const KeySet keys(ColumnsNamed(*changes.rows(), key));
  Scheduler scheduler(rules, keys.size());
  const auto rows = static_cast<int32_t>(changes.num_rows());
  for (int32_t row = 0; row < rows; ++row)
    scheduler.Add(keys.numbers()[row], IsRetraction(changes.kind(row)));

  std::vector<Round> rounds(scheduler.rounds());
  for (int32_t row = 0; row < rows; ++row) {
    if (const int32_t round = scheduler.round_of()[row]; round != Scheduler::kDropped) {
      (IsRetraction(changes.kind(row)) ? rounds[round].retractions : rounds[round].additions)
          .push_back(row);
    }
  }
  return rounds;
}

}  // namespace tailrace
