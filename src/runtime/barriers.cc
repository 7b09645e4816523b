#include "runtime/barriers.h"

#include <algorithm>

namespace tailrace {

void Barriers::Open(std::function<void()> on_change) {
  const std::scoped_lock lock(mutex_);
  on_change_ = std::move(on_change);
  on_change_();
}

void Barriers::StartAfter(CheckpointId checkpoint) {
  const std::scoped_lock lock(mutex_);
  if (!on_change_ || started_ != checkpoint || completed_ != checkpoint) return;
  ++started_;
  on_change_();
}

void Barriers::OnDelivered(size_t consumer, CheckpointId checkpoint) {
  const std::scoped_lock lock(mutex_);
  delivered_.at(consumer) = checkpoint;
  const CheckpointId by_all = std::ranges::min(delivered_);
  if (by_all == kRetired || by_all == completed_) return;
  completed_ = by_all;
  on_change_();
}

}  // namespace tailrace
