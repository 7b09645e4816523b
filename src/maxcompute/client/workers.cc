#include "maxcompute/client/workers.h"

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace tailrace::maxcompute {

Workers::~Workers() {
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  has_work_.notify_all();
}

void Workers::Submit(std::function<void()> work, size_t bytes, const void* lane) {
  // More would only hold memory: these keep the threads busy while the next are made.
  constexpr size_t kMaxWaiting = 8;
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] {
    const bool fits = bytes_ == 0 || bytes_ + bytes <= max_bytes_;
    return failure_ || (fits && waiting_.size() + busy_lanes_.size() < max_threads_ + kMaxWaiting);
  });
  if (failure_) std::rethrow_exception(failure_);
  bytes_ += bytes;
  waiting_.push_back({std::move(work), bytes, lane});
  if (threads_.size() < std::min(max_threads_, waiting_.size() + busy_lanes_.size())) {
    threads_.emplace_back([this] { Serve(); });
  }
  has_work_.notify_one();
}

void Workers::WaitForAll() {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return failure_ || (waiting_.empty() && busy_lanes_.empty()); });
  if (failure_) std::rethrow_exception(failure_);
}

void Workers::ThrowIfFailed() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void Workers::Serve() {
  const auto may_start = [&](const Task& task) {
    return task.lane == nullptr || !Contains(busy_lanes_, task.lane);
  };
  std::unique_lock lock(mutex_);
  while (!is_closing_ && !failure_) {
    const auto next = std::ranges::find_if(waiting_, may_start);
    if (next == waiting_.end()) {
      has_work_.wait(lock);
      continue;
    }
    Task task = std::move(*next);
    waiting_.erase(next);
    busy_lanes_.push_back(task.lane);
    lock.unlock();
    std::exception_ptr failure;
    try {
      std::exchange(task.work, nullptr)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    busy_lanes_.erase(std::ranges::find(busy_lanes_, task.lane));
    bytes_ -= task.bytes;
    has_room_.notify_all();
  }
}

}  // namespace tailrace::maxcompute
