#include "checkpoint/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/bytes.h"

namespace tailrace {
namespace {

constexpr StateId kNotes = 0;

std::deque<OutputLog> MakeOutputs(size_t count) {
  std::deque<OutputLog> outputs;
  for (uint32_t number = 0; number < count; ++number) outputs.emplace_back(number);
  return outputs;
}

}  // namespace

CheckpointStore::CheckpointStore(const std::string& folder, size_t outputs)
    : outputs_(MakeOutputs(outputs)),
      log_(folder, [this](const Record& record) { Recover(record); }),
      base_(log_.start()) {
  log_.ContinueAt(last_end_);
  for (OutputLog& output : outputs_) output.Attach(log_);
}

void CheckpointStore::Recover(const Record& record) {
  const Label::Kind kind = record.label.kind;
  if (kind == Label::Kind::kRun) {
    uncommitted_.clear();
  } else if (kind == Label::Kind::kState) {
    uncommitted_.push_back({record.label.subject, record.position});
  } else if (kind == Label::Kind::kCheckpoint) {
    number_ = record.label.number;
    AcceptSaves();
    last_end_ = record.end;
  } else if (record.label.subject < outputs_.size()) {
    // Any other is of a program that died before its first checkpoint.
    outputs_[record.label.subject].Recover(record);
    if (kind != Label::Kind::kOutput) last_end_ = record.end;
  }
}

std::string CheckpointStore::RowsNote(size_t output) {
  return fmt::format("output/{}/rows", output);
}

void CheckpointStore::Rewind() {
  log_.Append({Label::Kind::kRun});
  uncommitted_.clear();
  next_base_.reset();
  last_end_ = log_.end();
  notes_ = std::make_unique<KeyedState>();
  Restore({{kNotes, notes_.get()}});
  ReleaseRows();
  for (OutputLog& output : outputs_) output.DropUnreleased();
}

std::string CheckpointStore::Note(const std::string& name) const {
  return std::string(notes_->Get(StateKey(name)));
}

void CheckpointStore::Restore(const std::map<StateId, KeyedState*>& states,
                              const std::stop_token& stop) const {
  for (const auto [id, position] : committed_) {
    ThrowIfStopped(stop);
    const auto state = states.find(id);
    if (state == states.end()) continue;
    const std::string groups = log_.Read(position);
    for (ByteReader read(groups); !read.rest().empty();) {
      state->second->Restore(read.Take(read.Read<uint64_t>()));
    }
  }
}

void CheckpointStore::Begin(int64_t state_bytes) {
  constexpr int64_t kSlackBytes = 32 << 20;
  constexpr int64_t kLeastRewrittenBytes = 1 << 20;
  if (!next_base_) {
    first_whole_ = end_of_whole_ = 0;
    if (log_.end() - base_ < (2 * state_bytes) + kSlackBytes) return;
    next_base_ = log_.end();
    for (OutputLog& output : outputs_) output.RepeatDelivery();
  }
  // As fast as the log grows, so that it stays within a few times the state.
  const int64_t groups = std::max(growth_, kLeastRewrittenBytes) * kKeyGroups / (state_bytes + 1);
  first_whole_ = end_of_whole_;
  end_of_whole_ = static_cast<int>(std::min<int64_t>(first_whole_ + groups + 1, kKeyGroups));
}

void CheckpointStore::Save(StateId id, KeyedState& state) {
  constexpr size_t kRecordBytes = 1 << 20;
  std::string groups;
  int64_t rewritten = 0;
  for (int group = 0; group < kKeyGroups; ++group) {
    const bool is_whole = group >= first_whole_ && group < end_of_whole_;
    const std::string saved = is_whole ? state.SaveAll(group) : state.SaveChanges(group);
    if (is_whole) rewritten += std::ssize(saved);
    if (!saved.empty()) AppendBigEndian(groups, uint64_t{saved.size()});
    groups += saved;
    if (groups.size() < (group + 1 < kKeyGroups ? kRecordBytes : 1)) continue;
    const std::scoped_lock lock(saving_);
    uncommitted_.push_back({id, log_.Append({Label::Kind::kState, id}, groups)});
    rewritten_ += std::exchange(rewritten, 0);
    groups.clear();
  }
}

void CheckpointStore::Commit(const Notes& notes) {
  for (const auto& [name, value] : notes) {
    if (const StateKey key(name); notes_->Get(key) != value) notes_->Put(key, value);
  }
  Save(kNotes, *notes_);
  if (uncommitted_.empty()) return;

  if (end_of_whole_ == kKeyGroups) base_ = std::exchange(next_base_, std::nullopt).value();
  // Before the sync, which then covers the deliveries that this rests on.
  LogPosition first_needed = base_;
  for (const OutputLog& output : outputs_) {
    first_needed = std::min(first_needed, output.first_needed().value_or(base_));
  }
  const LogPosition end = log_.Append({Label::Kind::kCheckpoint, 0, number_ + 1});
  log_.Sync();
  ++number_;
  AcceptSaves();
  ReleaseRows();
  growth_ = end - std::exchange(last_end_, end) - std::exchange(rewritten_, 0);
  while (committed_.front().position < base_) committed_.pop_front();
  // Removing a whole state's files at once would hold up the next checkpoint.
  constexpr int64_t kLeastDroppedBytes = 32 << 20;
  log_.DropBefore(first_needed, kLeastDroppedBytes + (4 * growth_));
}

void CheckpointStore::AcceptSaves() {
  committed_.insert(committed_.end(), uncommitted_.begin(), uncommitted_.end());
  uncommitted_.clear();
}

void CheckpointStore::ReleaseRows() {
  for (size_t i = 0; i < outputs_.size(); ++i)
    outputs_[i].Release(std::stoll("0" + Note(RowsNote(i))));
}

}  // namespace tailrace
