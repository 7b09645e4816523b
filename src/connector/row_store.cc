#include "connector/row_store.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "core/arrow_bridge.h"

namespace tailrace {

std::vector<RowRange> RowStore::Append(Matches matches) {
  constexpr int64_t kLargeEnough = 64 << 20;
  if (matches.rows->num_rows() == 0) return std::move(matches.ranges);
  for (RowRange& range : matches.ranges) range.first += size_;
  starts_.push_back(std::exchange(size_, size_ + static_cast<int32_t>(matches.rows->num_rows())));
  batches_.push_back(std::move(matches.rows));
  // Each batch is kept at over twice the size of the next, so a row is copied only a few times.
  while (batches_.size() > 1) {
    RecordBatchPtr& before = batches_[batches_.size() - 2];
    if (before->num_rows() > 2 * batches_.back()->num_rows() ||
        ReferencedBytes(*before) > kLargeEnough)
      break;
    before = Unwrap(arrow::ConcatenateRecordBatches({before, batches_.back()}, Pool()));
    batches_.pop_back();
    starts_.pop_back();
  }
  return std::move(matches.ranges);
}

Matches RowStore::Gather(std::span<const RowRange> ranges) const {
  std::vector<std::vector<int32_t>> wanted(batches_.size());
  for (int32_t i = 0; i < std::ssize(ranges); ++i) {
    if (ranges[i].count > 0)
      wanted[std::ranges::upper_bound(starts_, ranges[i].first) - starts_.begin() - 1].push_back(i);
  }
  std::vector<Matches> parts;
  std::vector<int32_t> places(ranges.size(), kNoRow);
  int32_t place = 0;
  for (size_t batch = 0; batch < batches_.size(); ++batch) {
    if (wanted[batch].empty()) continue;
    Matches& part = parts.emplace_back();
    std::vector<int32_t> rows;
    for (const int32_t i : wanted[batch]) {
      places[i] = place++;
      part.ranges.push_back({static_cast<int32_t>(rows.size()), ranges[i].count});
      for (int32_t n = 0; n < ranges[i].count; ++n)
        rows.push_back(ranges[i].first - starts_[batch] + n);
    }
    part.rows = TakeRows(batches_[batch], rows);
  }
  return Matches::Concatenate(schema_, parts).Select(places);
}

}  // namespace tailrace
