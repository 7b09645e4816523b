#include "postgres/scan/scan_queue.h"

namespace tailrace::postgres {

void ScanQueue::Add(ScanSplit whole, KeyRanges ranges, const std::vector<PageRange>& pages) {
  for (size_t range = 0; range < ranges.read_at.size(); ++range) {
    if (ranges.read_at[range] != KeyRanges::kUnread) continue;
    const RangeId id{whole.index, range};
    for (const PageRange& part : pages) waiting_.emplace_back(id, part);
    unfinished_[id] = pages.size();
  }
  tables_.push_back({whole.table, std::move(ranges)});
  wholes_.push_back(std::move(whole));
}

std::optional<Split> ScanQueue::Next() {
  if (!returned_.empty()) {
    Split split = std::move(returned_.back());
    returned_.pop_back();
    return split;
  }
  if (waiting_.empty()) return std::nullopt;
  const auto [id, pages] = waiting_.front();
  waiting_.pop_front();
  has_begun_ = true;
  if (unfinished_.at(id) > 1) under_way_.insert(id);
  ScanSplit& split = wholes_[id.first];
  split.pages = pages;
  split.range = id.second;
  split.range_condition = tables_[id.first].ranges.Condition(id.second, split.table);
  return Serialize(split);
}

void ScanQueue::Return(Split split) {
  // An earlier run's snapshot is gone, and the range already waits for this one's.
  if (has_begun_) returned_.push_back(std::move(split));
}

void ScanQueue::Finish(const Split& split) {
  const auto finished = std::get<ScanSplit>(ParseSplit(split));
  const RangeId id{finished.index, finished.range};
  if (!has_begun_) {
    // It was the whole range, or no checkpoint would have been taken.
    std::erase_if(waiting_, [&](const auto& part) { return part.first == id; });
  } else if (--unfinished_.at(id) > 0) {
    return;
  }
  unfinished_.erase(id);
  under_way_.erase(id);
  tables_[id.first].ranges.read_at[id.second] = finished.origin.lsn;
}

}  // namespace tailrace::postgres
