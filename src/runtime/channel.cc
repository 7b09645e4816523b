#include "runtime/channel.h"

#include <algorithm>
#include <utility>

namespace tailrace {

Channel::Input::Input(Channel& channel) : channel_(channel) {
  const std::scoped_lock lock(channel_.mutex_);
  lane_ = channel_.lanes_.size();  // NOLINT(*-prefer-member-initializer): needs the lock.
  channel_.lanes_.emplace_back();
}

Channel::Input::~Input() {
  const std::scoped_lock lock(channel_.mutex_);
  channel_.lanes_[lane_].open = false;
  channel_.pushed_.notify_all();
}

bool Channel::Input::WaitForRoom(Deadline deadline, const std::stop_token& stop) const {
  std::unique_lock lock(channel_.mutex_);
  return channel_.popped_.wait_until(lock, stop, deadline,
                                     [&] { return channel_.bytes_ < channel_.capacity_; });
}

void Channel::Input::Push(Element element) const {
  const auto* batch = std::get_if<ChangeBatch>(&element);
  const int64_t bytes = batch != nullptr ? batch->ByteSize() : 0;
  {
    const std::scoped_lock lock(channel_.mutex_);
    channel_.lanes_[lane_].queue.push_back({std::move(element), bytes});
    channel_.bytes_ += bytes;
  }
  channel_.pushed_.notify_all();
}

bool Channel::Lane::StartsWithRows() const {
  return !queue.empty() && std::holds_alternative<ChangeBatch>(queue.front().element);
}

std::optional<Channel::Element> Channel::Pop(int64_t max_rows, Deadline deadline) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (const std::vector<ChangeBatch> parts = TakeRows(max_rows); !parts.empty()) {
      lock.unlock();
      popped_.notify_all();
      return ChangeBatch::Concatenate(parts);
    }
    if (const auto barrier = TakeAlignedBarrier()) return *barrier;
    if (closed_) return EndOfRows{};
    if (pushed_.wait_until(lock, deadline) == std::cv_status::timeout) return std::nullopt;
  }
}

void Channel::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  pushed_.notify_all();
}

std::vector<ChangeBatch> Channel::TakeRows(int64_t max_rows) {
  // Merging copies, which pays only while a batch costs the consumer more than its rows do.
  constexpr int64_t kMergeBytes = 1 << 20;
  std::vector<ChangeBatch> parts;
  int64_t taken_bytes = 0;
  for (size_t tried = 0; tried < lanes_.size() && parts.empty(); ++tried) {
    Lane& lane = lanes_[next_lane_++ % lanes_.size()];
    while (max_rows > 0 && lane.StartsWithRows()) {
      Queued& front = lane.queue.front();
      taken_bytes += front.bytes;
      if (!parts.empty() && (!merges_ || taken_bytes > kMergeBytes)) break;
      auto& batch = std::get<ChangeBatch>(front.element);
      const int64_t left = batch.num_rows() - front.rows_taken;
      const int64_t rows = std::min(max_rows, left);
      parts.push_back(rows == batch.num_rows() ? std::move(batch)
                                               : batch.Slice(front.rows_taken, rows));
      max_rows -= rows;
      front.rows_taken += rows;
      if (rows == left) {
        bytes_ -= front.bytes;
        lane.queue.pop_front();
      }
    }
  }
  return parts;
}

// Called when no lane starts with rows.
std::optional<Barrier> Channel::TakeAlignedBarrier() {
  const auto is_behind = [](const Lane& lane) { return lane.open && lane.queue.empty(); };
  if (std::ranges::any_of(lanes_, is_behind)) return std::nullopt;
  std::optional<Barrier> barrier;
  for (Lane& lane : lanes_) {
    if (lane.queue.empty()) continue;
    barrier = std::get<Barrier>(lane.queue.front().element);
    lane.queue.pop_front();
  }
  return barrier;
}

}  // namespace tailrace
