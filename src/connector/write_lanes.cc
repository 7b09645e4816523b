#include "connector/write_lanes.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "core/arrays.h"
#include "core/hash.h"
#include "core/row_bytes.h"

namespace tailrace {

WriteLanes::WriteLanes(Limits limits, Names key, ChildStop& stop,
                       std::function<void(const ChangeBatch&)> apply)
    : limits_(limits),
      key_(std::move(key)),
      stop_(stop),
      apply_(std::move(apply)),
      lanes_(limits.lanes) {}

void WriteLanes::Add(const ChangeBatch& changes) {
  if (changes.num_rows() == 0) return;
  if (!ShouldSpread(changes)) {
    Enqueue(lanes_.front(), changes);
    return;
  }
  const auto parts = Partition(changes);
  for (size_t lane = 0; lane < parts.size(); ++lane) {
    if (!parts[lane].empty()) Enqueue(lanes_[lane], changes.Take(parts[lane]));
  }
}

// A few rows go through one connection. Keys change their lanes only while all are idle.
bool WriteLanes::ShouldSpread(const ChangeBatch& changes) {
  constexpr int64_t kRowsWorthSpreading = 2048;
  constexpr int64_t kBytesWorthSpreading = 1 << 20;
  std::unique_lock lock(mutex_);
  if (IsIdle()) is_spread_ = false;
  if (is_spread_ || lanes_.size() == 1) return is_spread_;
  if (lanes_.front().rows + changes.num_rows() < kRowsWorthSpreading &&
      ReferencedBytes(*changes.rows()) < kBytesWorthSpreading)
    return false;
  lock.unlock();
  Drain();
  return is_spread_ = true;
}

std::vector<std::vector<int32_t>> WriteLanes::Partition(const ChangeBatch& changes) const {
  std::vector<std::vector<int32_t>> parts(lanes_.size());
  RowEncoder key_of(ColumnsNamed(*changes.rows(), key_));
  const auto rows = static_cast<int32_t>(changes.num_rows());
  for (int32_t row = 0; row < rows; ++row) {
    parts[key_.empty() ? row * parts.size() / rows : StableHash(key_of(row)) % parts.size()]
        .push_back(row);
  }
  return parts;
}

void WriteLanes::Enqueue(Lane& lane, ChangeBatch changes) {
  // A small batch's own objects outweigh its rows.
  const int64_t bytes =
      std::max(ReferencedBytes(*changes.rows()), int64_t{256} * changes.rows()->num_columns());
  std::unique_lock lock(mutex_);
  Await(lock, [&] { return !IsFull(lane); });
  if (lane.waiting.empty()) lane.due = Clock::now() + limits_.wait;
  lane.rows += changes.num_rows();
  lane.bytes += bytes;
  lane.waiting.push_back(std::move(changes));
  if (IsFull(lane)) lane.due = {};
  if (!lane.thread.joinable()) lane.thread = std::jthread([this, &lane] { Serve(lane); });
  changed_.notify_all();
}

void WriteLanes::Flush() {
  std::unique_lock lock(mutex_);
  Await(lock, [] { return true; });
  for (Lane& lane : lanes_) lane.due = {};
  changed_.notify_all();
}

void WriteLanes::Drain() {
  Flush();
  std::unique_lock lock(mutex_);
  Await(lock, [&] { return IsIdle(); });
}

bool WriteLanes::IsIdle() const {
  return std::ranges::none_of(lanes_,
                              [](const Lane& lane) { return lane.is_busy || lane.rows > 0; });
}

void WriteLanes::Await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& condition) {
  changed_.wait(lock, stop_.token(), condition);
  if (failure_) std::rethrow_exception(failure_);
  ThrowIfStopped(stop_.token());
}

void WriteLanes::Serve(Lane& lane) {
  const std::stop_token stop = stop_.token();
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return lane.rows > 0; })) {
    changed_.wait_until(lock, stop, Deadline(lane.due), [&] { return lane.due <= Clock::now(); });
    if (stop.stop_requested()) return;
    std::vector<ChangeBatch> taken = std::exchange(lane.waiting, {});
    lane.rows = lane.bytes = 0;
    lane.is_busy = true;
    changed_.notify_all();
    lock.unlock();
    try {
      apply_(ChangeBatch::Concatenate(std::exchange(taken, {})));
    } catch (...) {
      // What is thrown after a stop request is its echo.
      lock.lock();
      if (stop_.Request()) failure_ = std::current_exception();
      return;
    }
    lock.lock();
    lane.is_busy = false;
    changed_.notify_all();
  }
}

}  // namespace tailrace
