#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <variant>

#include "connector/split_assigner.h"
#include "runtime/barriers.h"
#include "runtime/chain.h"
#include "runtime/mailbox.h"
#include "runtime/seats.h"

namespace tailrace {

/// Drives one source, as Flink's coordinator and source operators would: hands splits to readers,
/// and tells it of the job's checkpoints. Each `Run` method needs a thread of its own.
class SourceDriver {
 public:
  /// `requests` has one for each table that the source reads. `seat` is null if no checkpoint is
  /// stored.
  SourceDriver(std::stop_token stop, std::span<const ReadRequest> requests, Barriers& barriers,
               SourceSeat* seat);

  /// Before any `Run` method.
  void SetReaderCount(int count);
  /// Has the enumerator's thread look at the barriers now.
  void Wake() { reports_.Wake(); }

  /// Returns when every reader has been told to finish.
  void RunEnumerator(SplitEnumerator& enumerator);
  /// Returns early once the chain needs no more rows.
  void RunReader(int index, SourceReader& reader, Chain& chain);

  bool is_scanning() const { return is_scanning_; }
  /// True while the source cannot go on until a checkpoint completes.
  bool awaits_checkpoint() const { return awaits_checkpoint_; }

 private:
  using Idle = SplitAssigner::Idle;
  using Finish = SplitAssigner::Finish;
  using Command = std::variant<Split, Barrier, Idle, Finish>;

  struct SplitFinished {
    int reader;
    Split split;
  };

  struct SplitsSaved {
    int reader;
    std::vector<Split> splits;
  };

  using Report = std::variant<SplitFinished, SplitsSaved>;

  /// A checkpoint that waits for the readers' splits. The enumerator stays as it is meanwhile, but
  /// for what they finish before their barriers.
  struct Saving {
    CheckpointId checkpoint;
    /// By reader.
    std::map<int, std::vector<Split>> splits = {};
    std::vector<SplitFinished> finished_later = {};
  };

  void SendBarrier(SplitEnumerator& enumerator, CheckpointId checkpoint);
  void Handle(SplitEnumerator& enumerator, SplitFinished finished);
  void Handle(SplitEnumerator& enumerator, SplitsSaved saved);
  /// False once all readers are finished.
  bool AssignSplits(SplitEnumerator& enumerator);
  void ServeCommands(int index, SourceReader& reader, Chain& chain);
  void PassOn(Polled& polled, Chain& chain) const;

  std::stop_token stop_;
  bool keeps_updates_whole_;
  Barriers& barriers_;
  SourceSeat* seat_;
  std::optional<Saving> saving_;
  SplitAssigner assigner_{0};
  /// One for each reader.
  std::deque<Mailbox<Command>> commands_;
  Mailbox<Report> reports_;
  std::atomic<bool> is_scanning_ = true;
  std::atomic<bool> awaits_checkpoint_ = false;
};

}  // namespace tailrace
