#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/change_batch.h"
#include "core/text.h"
#include "core/wait.h"

namespace tailrace {

/// Applies changes on several threads, and those of one key in their order. A lane takes all that
/// waits for it, so batches grow with the backlog. Used by one thread at a time; each call throws
/// the first failure of any lane.
class WriteLanes {
 public:
  struct Limits {
    int lanes = 1;
    /// A lane starts without a flush once it has this many rows or bytes, or one row this old.
    int64_t rows = 0;
    int64_t bytes = 0;
    Duration wait{};
  };

  /// `apply` obeys `stop`, which a failure requests. With no key, any lane may take any row.
  WriteLanes(Limits limits, Names key, ChildStop& stop,
             std::function<void(const ChangeBatch&)> apply);
  WriteLanes(const WriteLanes&) = delete;
  WriteLanes& operator=(const WriteLanes&) = delete;
  ~WriteLanes() { stop_.Request(); }

  /// Waits while a lane is too far behind.
  void Add(const ChangeBatch& changes);
  void Flush();
  /// Waits until all is applied.
  void Drain();

 private:
  struct Lane {
    std::vector<ChangeBatch> waiting;
    int64_t rows = 0;
    int64_t bytes = 0;
    Deadline due;
    bool is_busy = false;
    std::jthread thread;
  };

  bool ShouldSpread(const ChangeBatch& changes);
  std::vector<std::vector<int32_t>> Partition(const ChangeBatch& changes) const;
  void Enqueue(Lane& lane, ChangeBatch changes);
  void Serve(Lane& lane);
  bool IsFull(const Lane& lane) const {
    return lane.rows >= limits_.rows || lane.bytes >= limits_.bytes;
  }
  bool IsIdle() const;
  void Await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& condition);

  const Limits limits_;
  const Names key_;
  ChildStop& stop_;
  const std::function<void(const ChangeBatch&)> apply_;
  bool is_spread_ = false;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable_any changed_;
  std::exception_ptr failure_;
  std::deque<Lane> lanes_;
};

}  // namespace tailrace
