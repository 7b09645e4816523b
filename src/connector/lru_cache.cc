#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <list>
#include <utility>

#include "connector/dimension.h"
#include "core/arrow_bridge.h"

namespace tailrace {
namespace {

/// Rows that came in one answer, or were gathered by one compaction.
struct Segment {
  explicit Segment(RecordBatchPtr batch) : rows(std::move(batch)) {
    for (const auto& column : rows->column_data()) columns.emplace_back(*column);
  }

  RecordBatchPtr rows;
  std::vector<arrow::ArraySpan> columns;
};

struct Answer {
  /// Null for a miss.
  std::shared_ptr<const Segment> segment;
  RowRange range;
};

/// Copies the answers' rows into one batch.
Matches Gather(const std::shared_ptr<arrow::Schema>& schema,
               const std::vector<const Answer*>& answers) {
  std::vector<RowRange> ranges;
  ranges.reserve(answers.size());
  int32_t total = 0;
  for (const Answer* answer : answers) {
    ranges.push_back({std::exchange(total, total + answer->range.count), answer->range.count});
  }
  arrow::ArrayVector columns;
  for (int column = 0; column < schema->num_fields(); ++column) {
    const auto builder = Unwrap(arrow::MakeBuilder(schema->field(column)->type()));
    Check(builder->Reserve(total));
    for (const Answer* answer : answers) {
      const auto [first, count] = answer->range;
      if (count > 0)
        Check(builder->AppendArraySlice(answer->segment->columns[column], first, count));
    }
    columns.push_back(Unwrap(builder->Finish()));
  }
  return {arrow::RecordBatch::Make(schema, total, std::move(columns)), std::move(ranges)};
}

class LruCache final : public Dimension {
 public:
  LruCache(std::unique_ptr<Dimension> uncached, const DimensionView& view, Metrics& metrics)
      : uncached_(std::move(uncached)),
        options_(view.table->options().cache),
        schema_(ToArrow(view.schema)),
        hits_(metrics["lookup.cache_hits"]) {}

  Matches Find(const RecordBatchPtr& keys) override {
    const Deadline now = Clock::now();
    const KeySet distinct(keys->columns());
    std::vector<const Answer*> answers(distinct.size());
    std::vector<int32_t> unknown;
    for (int32_t key = 0; key < distinct.size(); ++key) {
      answers[key] = Touch(distinct.bytes(key), now);
      if (answers[key] == nullptr) unknown.push_back(distinct.first_rows()[key]);
    }
    hits_ += distinct.size() - std::ssize(unknown);

    const Matches fetched = uncached_->Find(TakeRows(keys, unknown));
    const auto segment = std::make_shared<Segment>(fetched.rows);
    for (size_t i = 0; i < unknown.size(); ++i) {
      const int32_t key = distinct.numbers()[unknown[i]];
      answers[key] = Add(distinct.bytes(key), segment, fetched.ranges[i], now + options_.ttl);
    }
    if (segment.use_count() > 1) stored_rows_ += fetched.rows->num_rows() + kRowsPerSegment;

    Matches matches = Gather(schema_, answers).Select(distinct.numbers());
    Shrink();
    return matches;
  }

 private:
  /// What a segment's own objects weigh.
  static constexpr int64_t kRowsPerSegment = 32;

  struct Entry {
    /// A miss takes room too.
    int64_t weight() const { return std::max(answer.range.count, 1); }

    std::string key;
    Answer answer;
    Deadline expiry;
  };
  using Position = std::list<Entry>::iterator;

  const Answer* Touch(std::string_view key, Deadline now) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    const Position entry = found->second;
    if (entry->expiry <= now) {
      Remove(entry);
      return nullptr;
    }
    newest_first_.splice(newest_first_.begin(), newest_first_, entry);
    return &entry->answer;
  }

  const Answer* Add(std::string_view key, const std::shared_ptr<Segment>& segment, RowRange range,
                    Deadline expiry) {
    if (range.count == 0 && !options_.keeps_misses) return &miss_;
    newest_first_.push_front(
        {std::string(key), {range.count > 0 ? segment : nullptr, range}, expiry});
    const Entry& entry = newest_first_.front();
    index_.emplace(entry.key, newest_first_.begin());
    weight_ += entry.weight();
    return &entry.answer;
  }

  void Remove(Position entry) {
    weight_ -= entry->weight();
    index_.erase(entry->key);
    newest_first_.erase(entry);
  }

  void Shrink() {
    while (weight_ > options_.max_rows) Remove(std::prev(newest_first_.end()));
    // One live row keeps its whole segment.
    if (stored_rows_ > (3 * weight_) + kRowsPerSegment) Compact();
  }

  void Compact() {
    constexpr size_t kEntriesPerSegment = 1024;
    stored_rows_ = 0;
    for (auto entry = newest_first_.begin(); entry != newest_first_.end();) {
      const Position first = entry;
      std::vector<const Answer*> answers;
      while (entry != newest_first_.end() && answers.size() < kEntriesPerSegment) {
        answers.push_back(&entry++->answer);
      }
      const Matches gathered = Gather(schema_, answers);
      const auto segment = std::make_shared<Segment>(gathered.rows);
      Position moved = first;
      for (const RowRange range : gathered.ranges) moved++->answer = {segment, range};
      stored_rows_ += gathered.rows->num_rows();
    }
  }

  std::unique_ptr<Dimension> uncached_;
  CacheOptions options_;
  std::shared_ptr<arrow::Schema> schema_;
  Counter& hits_;
  const Answer miss_;
  std::list<Entry> newest_first_;
  absl::flat_hash_map<std::string_view, Position> index_;
  int64_t weight_ = 0;
  /// At least what the segments hold, evicted rows included.
  int64_t stored_rows_ = 0;
};

}  // namespace

std::unique_ptr<Dimension> MakeLruCache(std::unique_ptr<Dimension> uncached,
                                        const DimensionView& view, const JobContext& context) {
  return std::make_unique<LruCache>(std::move(uncached), view, *context.metrics);
}

}  // namespace tailrace
