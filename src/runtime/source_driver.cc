#include "runtime/source_driver.h"

#include <algorithm>
#include <utility>

#include "core/overloaded.h"

namespace tailrace {
namespace {

/// How often checkpoints start, and the longest that a source goes without a call.
constexpr std::chrono::milliseconds kTick(100);

/// A sink that wrote between the halves of an update would remove its row for a moment.
void JoinSplitUpdates(std::vector<ChangeBatch>& batches) {
  const auto ends_in_half = [](const ChangeBatch& batch) {
    return !batch.inserts_only() && batch.kinds().back() == RowKind::kUpdateBefore;
  };
  if (std::ranges::any_of(batches, ends_in_half)) batches = {ChangeBatch::Concatenate(batches)};
}

}  // namespace

SourceDriver::SourceDriver(std::stop_token stop, std::span<const ReadRequest> requests,
                           Barriers& barriers)
    : stop_(std::move(stop)),
      keeps_updates_whole_(std::ranges::any_of(requests, &ReadRequest::whole_updates)),
      barriers_(barriers) {}

void SourceDriver::RunEnumerator(SplitEnumerator& enumerator) {
  Periodic tick(kTick);
  CheckpointId started = 0;
  CheckpointId completed = 0;
  while (AssignSplits(enumerator)) {
    is_scanning_ = enumerator.is_scanning();
    awaits_checkpoint_ = enumerator.awaits_checkpoint();
    const bool due = tick.Due();
    if (due) enumerator.KeepAlive();
    if (due || awaits_checkpoint_) barriers_.StartAfter(completed);
    if (const CheckpointId latest = barriers_.started(); latest > started) {
      enumerator.SaveState(started = latest);
      for (ReaderSlot& reader : readers_) {
        if (!reader.finished) reader.commands.Post(Barrier{started});
      }
    }
    if (const auto finished = reports_.Take(tick.next(), stop_)) {
      enumerator.OnSplitFinished(finished->split);
      ReaderSlot& reader = readers_[finished->reader];
      --reader.splits;
      reader.occupied &= enumerator.SharesReader(finished->split);
    }
    if (const CheckpointId latest = barriers_.completed(); latest > completed) {
      enumerator.OnCheckpointComplete(completed = latest);
    }
  }
  is_scanning_ = awaits_checkpoint_ = false;
}

bool SourceDriver::AssignSplits(SplitEnumerator& enumerator) {
  const auto load = [](const ReaderSlot& one) {
    return std::pair(one.occupied || one.finished, one.splits);
  };
  while (true) {
    ReaderSlot& reader = *std::ranges::min_element(readers_, {}, load);
    auto split = load(reader).first ? std::nullopt : enumerator.NextSplit();
    if (!split) break;
    ++reader.splits;
    reader.occupied = !enumerator.SharesReader(*split);
    reader.told_idle = false;
    reader.commands.Post(*std::move(split));
  }
  for (ReaderSlot& reader : readers_) {
    if (reader.splits > 0 || reader.finished) continue;
    reader.finished = enumerator.exhausted();
    if (reader.finished) {
      reader.commands.Post(Finish{});
    } else if (!std::exchange(reader.told_idle, true)) {
      reader.commands.Post(Idle{});
    }
  }
  return !std::ranges::all_of(readers_, &ReaderSlot::finished);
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
  while (!finished && !chain.finished()) {
    reader.OnCheckpointComplete(barriers_.completed());
    const Deadline deadline = open_splits > 0 ? Deadline() : Clock::now() + kForever;
    if (const auto command = readers_[index].commands.Take(deadline, stop_)) {
      std::visit(Overloaded{
                     [&](const Split& split) {
                       reader.AddSplit(split);
                       ++open_splits;
                     },
                     [&](Barrier barrier) {
                       reader.SaveSplits(barrier.checkpoint);
                       chain.Push(barrier);
                     },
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
      Polled polled = reader.Poll(Clock::now() + kTick);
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
