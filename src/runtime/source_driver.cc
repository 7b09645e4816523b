#include "runtime/source_driver.h"

#include <algorithm>
#include <utility>

#include "core/overloaded.h"

namespace tailrace {
namespace {

/// How often checkpoints start, and the longest that a source goes without a call.
constexpr std::chrono::milliseconds kTick(100);

/// The longest poll while rows wait for a checkpoint, whose barrier comes between two polls.
constexpr std::chrono::milliseconds kShortTick(20);

/// A sink that wrote between the halves of an update would remove its row for a moment.
void JoinSplitUpdates(std::vector<ChangeBatch>& batches) {
  const auto ends_in_half = [](const ChangeBatch& batch) {
    return !batch.inserts_only() && batch.kinds().back() == RowKind::kUpdateBefore;
  };
  if (std::ranges::any_of(batches, ends_in_half)) batches = {ChangeBatch::Concatenate(batches)};
}

}  // namespace

SourceDriver::SourceDriver(std::stop_token stop, std::span<const ReadRequest> requests,
                           Barriers& barriers, SourceSeat* seat)
    : stop_(std::move(stop)),
      keeps_updates_whole_(std::ranges::any_of(requests, &ReadRequest::whole_updates)),
      barriers_(barriers),
      seat_(seat) {}

void SourceDriver::SetReaderCount(int count) {
  assigner_ = SplitAssigner(count);
  commands_.resize(count);
}

void SourceDriver::RunEnumerator(SplitEnumerator& enumerator) {
  Periodic tick(kTick);
  CheckpointId started = 0;
  CheckpointId completed = 0;
  while (true) {
    const bool can_save = seat_ == nullptr || enumerator.can_save();
    if (const CheckpointId latest = barriers_.started(); latest > started && can_save) {
      SendBarrier(enumerator, started = latest);
    }
    // The first checkpoint fixes where the source starts, and no long split may hold it up.
    const bool holds_splits = saving_ || (seat_ != nullptr && started == 0 && can_save);
    if (!holds_splits && !AssignSplits(enumerator)) break;

    is_scanning_ = enumerator.is_scanning();
    awaits_checkpoint_ = enumerator.awaits_checkpoint();
    const bool due = tick.Due();
    if (due) enumerator.KeepAlive();
    if (seat_ == nullptr && (due || awaits_checkpoint_)) barriers_.StartAfter(completed);
    if (seat_ != nullptr && awaits_checkpoint_) seat_->RequestCheckpoint();
    if (auto report = reports_.Take(tick.next(), stop_)) {
      std::visit([&](auto& one) { Handle(enumerator, std::move(one)); }, *report);
    }
    if (const CheckpointId latest = barriers_.completed(); latest > completed) {
      enumerator.OnCheckpointComplete(completed = latest);
    }
  }
  is_scanning_ = awaits_checkpoint_ = false;
}

void SourceDriver::SendBarrier(SplitEnumerator& enumerator, CheckpointId checkpoint) {
  if (seat_ == nullptr) enumerator.SaveState(checkpoint);
  if (seat_ != nullptr) saving_ = {checkpoint};
  for (const int reader : assigner_.ActiveReaders()) commands_[reader].Post(Barrier{checkpoint});
}

void SourceDriver::Handle(SplitEnumerator& enumerator, SplitFinished finished) {
  if (saving_ && saving_->splits.contains(finished.reader)) {
    saving_->finished_later.push_back(std::move(finished));
    return;
  }
  assigner_.OnFinished(enumerator, finished.reader, finished.split);
}

void SourceDriver::Handle(SplitEnumerator& enumerator, SplitsSaved saved) {
  Saving& saving = saving_.value();
  saving.splits[saved.reader] = std::move(saved.splits);
  if (saving.splits.size() < assigner_.ActiveReaders().size()) return;
  std::vector<Split> splits;
  for (auto& [reader, own] : saving.splits) std::ranges::move(own, std::back_inserter(splits));
  seat_->Pass(enumerator.SaveState(saving.checkpoint), splits);
  std::vector<SplitFinished> finished = std::move(saving.finished_later);
  saving_.reset();
  for (SplitFinished& one : finished) Handle(enumerator, std::move(one));
}

bool SourceDriver::AssignSplits(SplitEnumerator& enumerator) {
  return assigner_.Assign(enumerator, [this](int reader, SplitAssigner::Order order) {
    std::visit([&](auto& one) { commands_[reader].Post(std::move(one)); }, order);
  });
}

void SourceDriver::RunReader(int index, SourceReader& reader, Chain& chain) {
  try {
    ServeCommands(index, reader, chain);
  } catch (...) {
    // However the job ends, the next run need not repeat what this one delivered.
    reader.OnCheckpointComplete(barriers_.completed());
    throw;
  }
}

void SourceDriver::ServeCommands(int index, SourceReader& reader, Chain& chain) {
  bool finished = false;
  size_t open_splits = 0;
  CheckpointId waiting = 0;  // A barrier that has come, and is not passed on.
  while (!finished && !chain.finished()) {
    reader.OnCheckpointComplete(barriers_.completed());
    if (waiting != 0 && (seat_ == nullptr || reader.can_save())) {
      std::vector<Split> splits = reader.SaveSplits(waiting);
      if (seat_ != nullptr) reports_.Post(SplitsSaved{index, std::move(splits)});
      chain.Push(Barrier{std::exchange(waiting, 0)});
    }
    const Deadline deadline = open_splits > 0 ? Deadline() : Clock::now() + kForever;
    if (const auto command = commands_[index].Take(deadline, stop_)) {
      std::visit(Overloaded{
                     [&](const Split& split) {
                       reader.AddSplit(split);
                       ++open_splits;
                     },
                     [&](Barrier barrier) { waiting = barrier.checkpoint; },
                     [&](Idle) { reader.OnIdle(); },
                     [&](Finish) {
                       reader.OnIdle();
                       finished = true;
                     },
                 },
                 *command);
    } else if (!chain.WaitForRoom(Clock::now() + kTick, stop_)) {
      reader.KeepAlive();
    } else {
      Polled polled = reader.Poll(Clock::now() + (seat_ != nullptr ? kShortTick : kTick));
      PassOn(polled, chain);
      for (Split& split : polled.finished) reports_.Post(SplitFinished{index, std::move(split)});
      open_splits -= polled.finished.size();
    }
  }
}

void SourceDriver::PassOn(Polled& polled, Chain& chain) const {
  polled.tables.resize(polled.batches.size());
  std::vector<ChangeBatch> batches;
  for (size_t i = 0; i < polled.batches.size(); ++i) {
    batches.push_back(std::move(polled.batches[i]));
    if (i + 1 < polled.tables.size() && polled.tables[i + 1] == polled.tables[i]) continue;
    if (keeps_updates_whole_) JoinSplitUpdates(batches);
    for (const ChangeBatch& batch : std::exchange(batches, {})) chain.Push(polled.tables[i], batch);
  }
}

}  // namespace tailrace
