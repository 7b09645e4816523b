#include "support/driver.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "support/checks.h"

namespace tailrace::test {

Driver::Driver(const std::shared_ptr<const Source>& source, int readers)
    : Driver(std::vector<TableRead>{{source, {source->properties().schema}}}, readers) {}

Driver::Driver(const std::vector<TableRead>& reads, int readers)
    : Driver(reads, {.config = {.parallelism = readers}}) {}

Driver::Driver(const std::vector<TableRead>& reads, JobContext context)
    : source_(reads.size() == 1 ? reads[0].source
                                : reads[0].source->With(std::span(reads).subspan(1))),
      request_(reads[0].request),
      context_(std::move(context)),
      enumerator_(source_->CreateEnumerator(request_, context_)) {
  ReplaceReaders({}, context_.config.parallelism);
}

void Driver::Assign(const Split& split, Reader& reader) {
  reader.reader->AddSplit(split);
  reader.shares = enumerator_->SharesReader(split);
  ++reader.open_splits;
}

void Driver::Deal() {
  for (bool dealt = true; std::exchange(dealt, false);) {
    for (Reader& reader : readers_) {
      if (reader.open_splits > 0 && !reader.shares) continue;
      const auto split = enumerator_->NextSplit();
      if (!split) return;
      Assign(*split, reader);
      dealt = true;
    }
  }
}

Changes Driver::Step(Upset upset) {
  enumerator_->KeepAlive();
  Deal();
  Changes changes = PollAll();
  if (!changes.empty() && upset != Upset::kNone) Interrupt(upset);
  return changes;
}

Changes Driver::PollAll() {
  Changes changes;
  for (auto& [reader, open_splits, shares] : readers_) {
    if (open_splits == 0) {
      reader->OnIdle();
      continue;
    }
    const Polled polled = reader->Poll(Clock::now() + std::chrono::milliseconds(20));
    for (size_t i = 0; i < polled.batches.size(); ++i) {
      EXPECT_EQ(FlawOf(polled.batches[i]), "");
      const Changes rows = ChangesOf(polled.batches[i]);
      Append(changes, rows);
      Append(seen_[polled.tables.empty() ? 0 : polled.tables.at(i)], rows);
    }
    for (const Split& split : polled.finished) {
      enumerator_->OnSplitFinished(split);
      --open_splits;
      ++finished_splits_;
    }
  }
  return changes;
}

void Driver::Interrupt(Upset upset) {
  ++upsets_;
  Checkpoint checkpoint = Save();
  Complete(checkpoint.id);
  if (upset == Upset::kReturn) {
    for (const Split& split : std::exchange(checkpoint.splits, {})) {
      enumerator_->OnSplitReturned(split);
    }
  }
  ReplaceReaders(checkpoint.splits, readers_.size());
}

Changes Driver::Read(size_t count, Upset upset) {
  Changes changes;
  EXPECT_TRUE(Eventually([&] {
    Append(changes, Step(upset));
    return changes.size() >= count;
  }));
  return changes;
}

Changes Driver::Scan(Upset upset) {
  Changes rows;
  const Deadline deadline = Clock::now() + kPatience;
  while (!enumerator_->exhausted() && !enumerator_->awaits_checkpoint()) {
    if (Clock::now() > deadline) throw std::runtime_error("The scan did not end.");
    Append(rows, Step(upset));
  }
  return rows;
}

Changes Driver::ScanAndFollow() {
  Changes rows = Scan();
  Complete(Save().id);
  return rows;
}

Driver::Checkpoint Driver::Save() {
  const CheckpointId id = ++last_checkpoint_;
  Checkpoint checkpoint{id, enumerator_->SaveState(id), {}};
  for (const Reader& one : readers_) {
    for (Split& split : one.reader->SaveSplits(id)) checkpoint.splits.push_back(std::move(split));
  }
  return checkpoint;
}

void Driver::Complete(CheckpointId checkpoint) {
  enumerator_->OnCheckpointComplete(checkpoint);
  for (const Reader& one : readers_) one.reader->OnCheckpointComplete(checkpoint);
}

void Driver::ReplaceReaders(const std::vector<Split>& splits, size_t count) {
  readers_.clear();
  while (readers_.size() < count) readers_.push_back({source_->CreateReader(request_, context_)});
  for (size_t i = 0; i < splits.size(); ++i) Assign(splits[i], readers_[i % count]);
}

void Driver::Restart(const Checkpoint& checkpoint) {
  readers_.clear();
  enumerator_.reset();
  enumerator_ = source_->RestoreEnumerator(request_, context_, checkpoint.state);
  ReplaceReaders(checkpoint.splits, context_.config.parallelism);
}

Driver::Checkpoint Driver::SaveDurably() {
  while (!enumerator_->can_save()) Step();
  while (!std::ranges::all_of(readers_, [](const Reader& one) { return one.reader->can_save(); }))
    PollAll();
  durable_ = Save();
  durably_seen_ = seen_;
  Complete(durable_.id);
  return durable_;
}

void Driver::Crash() {
  readers_.clear();
  enumerator_.reset();
  seen_ = durably_seen_;
}

void Driver::Recover(int readers) {
  Crash();
  context_.config.parallelism = readers;
  enumerator_ = source_->RestoreEnumerator(request_, context_, durable_.state);
  for (const Split& split : durable_.splits) enumerator_->OnSplitReturned(split);
  ReplaceReaders({}, readers);
}

}  // namespace tailrace::test
