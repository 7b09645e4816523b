#include "checkpoint/output_log.h"

#include <algorithm>

#include "core/stored_changes.h"

namespace tailrace {

void OutputLog::Recover(const Record& record) {
  const auto [kind, subject, rows] = record.label;
  if (kind == Label::Kind::kOutput) {
    DropPartsFrom(rows);  // A run that died had got further than its last checkpoint.
    AddPart(rows, record.position, record.body.size());
  } else {
    delivery_ = {rows, Committable(record.body), kind == Label::Kind::kLastDelivery};
  }
}

void OutputLog::Release(int64_t rows) {
  const std::scoped_lock lock(mutex_);
  released_ = rows;
  changed_.notify_all();
}

void OutputLog::DropUnreleased() {
  const std::scoped_lock lock(mutex_);
  DropPartsFrom(appended_ = released_);
  DropDeliveredParts();
}

void OutputLog::RepeatDelivery() {
  const std::scoped_lock lock(mutex_);
  AppendDelivery();
}

std::optional<LogPosition> OutputLog::first_needed() const {
  const std::scoped_lock lock(mutex_);
  return parts_.empty() ? std::nullopt : std::optional(parts_.front().position);
}

void OutputLog::Append(const ChangeBatch& changes, const std::stop_token& stop) {
  constexpr int64_t kMostUnreadBytes = 16 << 20;
  const std::string stored = StoreChanges(changes);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop,
                [&] { return BytesBefore(released_) - BytesBefore(read_) < kMostUnreadBytes; });
  ThrowIfStopped(stop);
  AddPart(appended_, log_->Append({Label::Kind::kOutput, number_, appended_}, stored),
          stored.size());
  appended_ += changes.num_rows();
}

int64_t OutputLog::rows() const {
  const std::scoped_lock lock(mutex_);
  return appended_;
}

void OutputLog::End(bool is_whole, std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  if (is_whole_) return;
  is_whole_ = is_whole;
  failure_ = std::move(failure);
  changed_.notify_all();
}

Delivery OutputLog::Rewind() {
  const std::scoped_lock lock(mutex_);
  rest_of_part_.reset();
  read_ = delivery_.rows;
  changed_.notify_all();
  return delivery_;
}

std::optional<ChangeBatch> OutputLog::Next(int64_t max_rows, Deadline deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return read_ < released_ || is_whole_; });
  if (read_ == released_) {
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  }
  if (!rest_of_part_) {
    const Part part = *PartWith(read_);
    const int64_t skipped = read_ - part.first_row;
    lock.unlock();
    const ChangeBatch changes = LoadChanges(log_->Read(part.position));
    rest_of_part_ = changes.Slice(skipped, changes.num_rows() - skipped);
    lock.lock();
  }
  const ChangeBatch rest = std::exchange(rest_of_part_, std::nullopt).value();
  const int64_t rows = std::min(max_rows, rest.num_rows());
  if (rows < rest.num_rows()) rest_of_part_ = rest.Slice(rows, rest.num_rows() - rows);
  read_ += rows;
  changed_.notify_all();
  return rest.Slice(0, rows);
}

std::optional<bool> OutputLog::is_whole() const {
  const std::scoped_lock lock(mutex_);
  return read_ == released_ && !failure_ ? is_whole_ : std::nullopt;
}

void OutputLog::StoreDelivery(Committable prepared, bool is_last) {
  const bool will_commit = !prepared.empty();
  {
    const std::scoped_lock lock(mutex_);
    if (!will_commit && delivery_.prepared.empty() && delivery_.rows == read_ && !is_last) return;
    delivery_ = {read_, std::move(prepared), is_last};
    AppendDelivery();
    DropDeliveredParts();
  }
  if (will_commit) log_->Sync();
}

void OutputLog::AddPart(int64_t first_row, LogPosition position, size_t bytes) {
  parts_.push_back({first_row, position, bytes_});
  bytes_ += static_cast<int64_t>(bytes);
}

void OutputLog::DropPartsFrom(int64_t row) {
  for (; !parts_.empty() && parts_.back().first_row >= row; parts_.pop_back()) {
    bytes_ = parts_.back().bytes_before;
  }
}

void OutputLog::DropDeliveredParts() {
  read_ = std::max(read_, delivery_.rows);
  parts_.erase(parts_.begin(), PartWith(delivery_.rows));
}

std::deque<OutputLog::Part>::const_iterator OutputLog::PartWith(int64_t row) const {
  if (row >= appended_) return parts_.end();
  const auto later = std::ranges::upper_bound(parts_, row, {}, &Part::first_row);
  return later == parts_.begin() ? later : std::prev(later);
}

int64_t OutputLog::BytesBefore(int64_t row) const {
  const auto part = PartWith(row);
  return part == parts_.end() ? bytes_ : part->bytes_before;
}

void OutputLog::AppendDelivery() {
  const auto kind = delivery_.is_last ? Label::Kind::kLastDelivery : Label::Kind::kDelivery;
  log_->Append({kind, number_, delivery_.rows}, delivery_.prepared);
}

}  // namespace tailrace
