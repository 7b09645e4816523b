#include "operator/row_index.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "core/hash.h"
#include "core/row_bytes.h"

// Cache misses are most of the cost, so each loop either has no branch or fetches ahead.
namespace tailrace {
namespace {

constexpr size_t kAhead = 16;

}  // namespace

RowIndex::Keys::Keys(const arrow::ArrayVector& columns, int64_t rows)
    : offsets(RowEncoder(columns).EncodeAll(rows, bytes)) {}

std::vector<uint32_t> RowIndex::Keys::Hashes() const {
  std::vector<uint32_t> hashes(offsets.size() - 1);
  for (int32_t row = 0; row < std::ssize(hashes); ++row)
    hashes[row] = static_cast<uint32_t>(StableHash((*this)[row]));
  return hashes;
}

// A counting sort by bucket.
RowIndex::RowIndex(RecordBatchPtr rows, const arrow::ArrayVector& keys)
    : rows_(std::move(rows)),
      keys_(keys, rows_->num_rows()),
      starts_(std::bit_ceil(static_cast<size_t>(rows_->num_rows())) + 1),
      entries_(rows_->num_rows()) {
  const std::vector<uint32_t> hashes = keys_.Hashes();
  for (const uint32_t hash : hashes) ++starts_[BucketOf(hash)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<int32_t> places(hashes.size());
  for (size_t row = hashes.size(); row-- > 0;) places[row] = --starts_[BucketOf(hashes[row])];
  for (int32_t row = 0; row < std::ssize(hashes); ++row) entries_[places[row]] = {row, hashes[row]};
}

void RowIndex::Probe(const arrow::ArrayVector& keys, int64_t probes, int64_t enough_pairs,
                     Consumer consume) const {
  const Keys wanted(keys, probes);
  const std::vector<uint32_t> hashes = wanted.Hashes();
  std::vector<std::span<const Entry>> buckets(probes + kAhead);
  std::ranges::transform(hashes, buckets.begin(), [&](uint32_t hash) {
    const size_t bucket = BucketOf(hash);
    return std::span(entries_.data() + starts_[bucket], entries_.data() + starts_[bucket + 1]);
  });
  for (const ArrayPtr& key : keys) {
    if (key->null_count() == 0) continue;
    for (int32_t probe = 0; probe < probes; ++probe) {
      if (key->IsNull(probe)) buckets[probe] = {};
    }
  }

  for (int32_t first = 0, end = 0; first < probes; first = end) {
    Pairs alike;
    for (; end < probes && std::ssize(alike.own) < enough_pairs; ++end) {
      __builtin_prefetch(buckets[end + kAhead].data());
      for (const Entry& entry : buckets[end]) {
        if (entry.hash == hashes[end]) alike.Add(end - first, entry.row);
      }
    }
    consume(first, end, Confirm(wanted, first, alike));
  }
}

Pairs RowIndex::Confirm(const Keys& wanted, int32_t first, const Pairs& alike) const {
  std::vector<std::string_view> found(alike.other.size() + kAhead);
  std::ranges::transform(alike.other, found.begin(), [&](int32_t row) { return keys_[row]; });
  Pairs equal;
  for (size_t i = 0; i < alike.own.size(); ++i) {
    __builtin_prefetch(found[i + kAhead].data());
    if (wanted[first + alike.own[i]] == found[i]) equal.Add(alike.own[i], alike.other[i]);
  }
  return equal;
}

}  // namespace tailrace
