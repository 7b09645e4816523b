#include <absl/container/flat_hash_map.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "connector/dimension.h"
#include "connector/row_store.h"
#include "core/arrow_bridge.h"
#include "core/row_bytes.h"

namespace tailrace {
namespace {

class LruCache final : public Dimension {
 public:
  LruCache(std::unique_ptr<Dimension> uncached, const DimensionView& view, Metrics& metrics)
      : uncached_(std::move(uncached)),
        options_(view.table->options().cache),
        hits_(metrics["lookup.cache_hits"]),
        misses_(metrics["lookup.cache_misses"]),
        store_(ToArrow(view.schema)) {}

  Matches Find(const RecordBatchPtr& keys) override {
    const Deadline now = Clock::now();
    const KeySet distinct(keys->columns());
    RowEncoder bytes_of(keys->columns());
    std::vector<RowRange> ranges(distinct.size());
    std::vector<int32_t> unknown;
    for (const int32_t row : distinct.first_rows()) {
      const std::string_view key = bytes_of(row);
      const auto found = entries_.find(absl::string_view(key.data(), key.size()));
      if (found == entries_.end() || found->second.expiry <= now) {
        unknown.push_back(row);
      } else {
        found->second.last_use = ++uses_;
        ranges[distinct.numbers()[row]] = found->second.range;
      }
    }
    hits_ += distinct.size() - std::ssize(unknown);
    misses_ += std::ssize(unknown);

    const std::vector<RowRange> fetched = store_.Append(uncached_->Find(TakeRows(keys, unknown)));
    for (size_t i = 0; i < unknown.size(); ++i) {
      ranges[distinct.numbers()[unknown[i]]] = fetched[i];
      if (fetched[i].count > 0 || options_.keeps_misses)
        Put(bytes_of(unknown[i]), {fetched[i], now + options_.ttl, ++uses_});
    }
    Matches matches = store_.Gather(ranges).Select(distinct.numbers());
    if (weight_ > options_.max_rows) Evict();
    if (store_.size() > 3 * weight_) Compact();
    return matches;
  }

 private:
  struct Entry {
    /// A miss takes room too.
    int64_t weight() const { return std::max(range.count, 1); }

    RowRange range;
    Deadline expiry;
    int64_t last_use;
  };

  void Put(std::string_view key, const Entry& entry) {
    const auto [place, is_new] =
        entries_.try_emplace(absl::string_view(key.data(), key.size()), entry);
    weight_ += entry.weight() - (is_new ? 0 : std::exchange(place->second, entry).weight());
  }

  /// Frees a sixteenth more than it must, which is cheaper than keeping the entries in a list.
  void Evict() {
    std::vector<std::pair<int64_t, int64_t>> by_use;
    for (const auto& [key, entry] : entries_) by_use.emplace_back(entry.last_use, entry.weight());
    std::ranges::sort(by_use);
    auto oldest = by_use.begin();
    while (weight_ > options_.max_rows - (options_.max_rows / 16)) weight_ -= oldest++->second;
    absl::erase_if(entries_, [last = std::prev(oldest)->first](const auto& one) {
      return one.second.last_use <= last;
    });
  }

  /// Leaves the evicted rows behind.
  void Compact() {
    constexpr size_t kEntriesAtOnce = 1024;
    RowStore compact(store_.schema());
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      auto moved = entry;
      std::vector<RowRange> ranges;
      while (entry != entries_.end() && ranges.size() < kEntriesAtOnce)
        ranges.push_back(entry++->second.range);
      for (const RowRange range : compact.Append(store_.Gather(ranges)))
        moved++->second.range = range;
    }
    store_ = std::move(compact);
  }

  std::unique_ptr<Dimension> uncached_;
  CacheOptions options_;
  Counter& hits_;
  Counter& misses_;
  RowStore store_;
  absl::flat_hash_map<std::string, Entry> entries_;
  int64_t uses_ = 0;
  int64_t weight_ = 0;
};

}  // namespace

std::unique_ptr<Dimension> MakeLruCache(std::unique_ptr<Dimension> uncached,
                                        const DimensionView& view, const JobContext& context) {
  return std::make_unique<LruCache>(std::move(uncached), view, *context.metrics);
}

}  // namespace tailrace
