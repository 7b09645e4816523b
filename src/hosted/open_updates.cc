#include "hosted/open_updates.h"

#include <algorithm>
#include <array>
#include <utility>

#include "connector/key_set.h"
#include "core/arrays.h"

namespace tailrace::hosting {
namespace {

/// Each is looked at again with every batch. A host parts at most one update for each of its tasks.
constexpr size_t kMostWaiting = 8192;

}  // namespace

ChangeBatch OpenUpdates::Pass(const ChangeBatch& changes) {
  if (key_.empty() || (!waiting_ && !Contains(changes.kinds(), RowKind::kUpdateBefore)))
    return changes;
  const ChangeBatch all =
      waiting_ ? ChangeBatch::Concatenate(std::array{*waiting_, changes}) : changes;
  const KeySet keys(ColumnsNamed(*all.rows(), key_));
  std::vector<std::optional<RowKind>> next_of_key(keys.size());
  std::vector<int32_t> passed;
  std::vector<int32_t> kept;
  for (auto row = static_cast<int32_t>(all.num_rows()); row-- > 0;) {
    const int32_t number = keys.numbers()[row];
    if (number == kNoRow) {  // A key with a NULL names no row that it could delete.
      passed.push_back(row);
      continue;
    }
    const auto next = std::exchange(next_of_key[number], all.kind(row));
    const bool is_first_half = all.kind(row) == RowKind::kUpdateBefore;
    if (is_first_half && next == RowKind::kUpdateAfter) continue;
    const bool may_wait = kept.size() < kMostWaiting && (!keeps_order_ || passed.empty());
    (is_first_half && !next && may_wait ? kept : passed).push_back(row);
  }
  std::ranges::reverse(passed);
  std::ranges::reverse(kept);
  old_ = std::ranges::lower_bound(kept, old_) - kept.begin();
  waiting_ = kept.empty() ? std::nullopt : std::optional(all.Take(kept));
  return all.Take(passed);
}

std::optional<ChangeBatch> OpenUpdates::Expire() {
  if (!waiting_) return std::nullopt;
  const ChangeBatch all = *std::move(waiting_);
  waiting_.reset();
  const int64_t expired = std::exchange(old_, all.num_rows() - old_);
  if (old_ > 0) waiting_ = all.Slice(expired, old_);
  return expired == 0 ? std::nullopt : std::optional(all.Slice(0, expired));
}

}  // namespace tailrace::hosting
