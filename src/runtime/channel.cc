#include "runtime/channel.h"

#include <algorithm>
#include <utility>

namespace tailrace {

Channel::Input::Input(Channel& channel, Side side) : channel_(channel) {
  const std::scoped_lock lock(channel_.mutex_);
  lane_ = channel_.lanes_.size();  // NOLINT(*-prefer-member-initializer): needs the lock.
  channel_.lanes_.push_back({side});
}

Channel::Input::~Input() {
  const std::scoped_lock lock(channel_.mutex_);
  channel_.lanes_[lane_].is_open = false;
  channel_.pushed_.notify_all();
}

bool Channel::Input::WaitForRoom(Deadline deadline, const std::stop_token& stop) const {
  std::unique_lock lock(channel_.mutex_);
  return channel_.popped_.wait_until(lock, stop, deadline, [&] {
    // What fills the channel may be waiting for this lane's barrier.
    const Lane& lane = channel_.lanes_[lane_];
    const bool is_awaited = channel_.options_.aligns && channel_.barrier_ &&
                            !lane.has_passed_barrier && lane.queue.empty();
    return is_awaited || channel_.bytes_ < channel_.options_.capacity_bytes;
  });
}

void Channel::Input::Push(Element element) const {
  const auto* batch = std::get_if<ChangeBatch>(&element);
  const int64_t bytes = batch != nullptr ? batch->ByteSize() : 0;
  {
    const std::scoped_lock lock(channel_.mutex_);
    if (channel_.is_abandoned_) return;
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
    if (const auto barrier = TakeBarrier()) return *barrier;
    if (const auto end = TakeEnd()) return *end;
    if (const std::vector<ChangeBatch> parts = TakeRows(max_rows); !parts.empty()) {
      lock.unlock();
      popped_.notify_all();
      return ChangeBatch::Concatenate(parts);
    }
    if (pushed_.wait_until(lock, deadline) == std::cv_status::timeout) return std::nullopt;
  }
}

void Channel::Close(EndOfRows end, Side side) {
  const std::scoped_lock lock(mutex_);
  if (End& known = ends_.at(static_cast<size_t>(side)); !known.end) known.end = end;
  pushed_.notify_all();
}

void Channel::Abandon() {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
  for (Lane& lane : lanes_) lane.queue.clear();
  bytes_ = 0;
  popped_.notify_all();
}

std::optional<Barrier> Channel::TakeBarrier() {
  for (Lane& lane : lanes_) {
    if (lane.has_passed_barrier || lane.queue.empty() || lane.StartsWithRows()) continue;
    barrier_ = std::get<Barrier>(lane.queue.front().element);
    lane.queue.pop_front();
    lane.has_passed_barrier = true;
    popped_.notify_all();
  }
  const auto is_behind = [](const Lane& lane) {
    return !lane.has_passed_barrier && (lane.is_open || !lane.queue.empty());
  };
  if (!barrier_ || std::ranges::any_of(lanes_, is_behind)) return std::nullopt;
  for (Lane& lane : lanes_) lane.has_passed_barrier = false;
  return std::exchange(barrier_, std::nullopt);
}

std::optional<EndOfRows> Channel::TakeEnd() {
  for (size_t i = 0; i < ends_.size(); ++i) {
    const auto side = static_cast<Side>(i);
    const auto has_more = [&](const Lane& lane) {
      return lane.side == side &&
             (!lane.queue.empty() || (options_.aligns && lane.has_passed_barrier));
    };
    if (!ends_[i].end || ends_[i].was_taken || std::ranges::any_of(lanes_, has_more)) continue;
    side_ = side;
    ends_[i].was_taken = std::ranges::count(ends_, false, &End::was_taken) > 1;
    return ends_[i].end;
  }
  return std::nullopt;
}

std::vector<ChangeBatch> Channel::TakeRows(int64_t max_rows) {
  // Merging copies, which pays only while a batch costs the consumer more than its rows do.
  constexpr int64_t kMergeBytes = 1 << 20;
  std::vector<ChangeBatch> parts;
  int64_t taken_bytes = 0;
  for (size_t tried = 0; tried < lanes_.size() && parts.empty(); ++tried) {
    Lane& lane = lanes_[next_lane_++ % lanes_.size()];
    if (options_.aligns && lane.has_passed_barrier) continue;
    side_ = lane.side;
    while (max_rows > 0 && lane.StartsWithRows()) {
      Queued& front = lane.queue.front();
      taken_bytes += front.bytes;
      if (!parts.empty() && (!options_.merges || taken_bytes > kMergeBytes)) break;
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

}  // namespace tailrace
