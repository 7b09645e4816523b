#pragma once

#include <cstdint>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "core/arrays.h"
#include "state/keyed_state.h"

namespace tailrace {

struct KeyRows {
  StateKey key;
  /// In ascending order.
  std::span<const int32_t> rows;
};

/// A batch's rows by key, so that each key's state is visited once. NULL is a key like any other.
///
/// Threads share a large batch by key group, and all finish it before the next begins. So no change
/// overtakes another, even where an update moves a row from one thread's key to another's.
class KeyedBatch {
 public:
  KeyedBatch(const arrow::ArrayVector& key_columns, int64_t rows);
  KeyedBatch(const KeyedBatch&) = delete;
  KeyedBatch& operator=(const KeyedBatch&) = delete;

  /// In the order in which they first come.
  std::span<const KeyRows> keys() const { return keys_; }

  /// Gives what `work` returns for each share of the keys.
  template <typename Work>
  auto Share(int most_threads, Work work) const {
    using Result = decltype(work(keys()));
    const int threads = CountThreads(most_threads);
    std::vector<std::future<Result>> others;
    for (int thread = 1; thread < threads; ++thread) {
      others.push_back(
          std::async(std::launch::async, [&, thread] { return work(ShareOf(thread, threads)); }));
    }
    std::vector<Result> results;
    results.push_back(threads == 1 ? work(keys()) : work(ShareOf(0, threads)));
    for (std::future<Result>& other : others) results.push_back(other.get());
    return results;
  }

 private:
  int CountThreads(int most) const;
  std::vector<KeyRows> ShareOf(int thread, int threads) const;

  std::string bytes_;
  std::vector<int32_t> rows_;
  std::vector<KeyRows> keys_;
};

/// Calls `visit` for each key, by when its entries in `states` are in the processor's cache.
template <typename Visit>
void ForEachKey(std::span<const KeyRows> keys, std::initializer_list<const KeyedState*> states,
                Visit visit) {
  constexpr size_t kAhead = 8;
  for (size_t i = 0; i < keys.size(); ++i) {
    for (const KeyedState* const state : states) {
      if (i + (2 * kAhead) < keys.size()) state->PrefetchSlot(keys[i + (2 * kAhead)].key);
      if (i + kAhead < keys.size()) state->PrefetchEntry(keys[i + kAhead].key);
    }
    visit(keys[i]);
  }
}

/// The values with one spelling for zero and one for NaN, so that equal floats have equal bytes.
ArrayPtr Canonical(const ArrayPtr& values);

}  // namespace tailrace
