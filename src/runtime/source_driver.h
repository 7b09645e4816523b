#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <variant>

#include "connector/source.h"
#include "runtime/chain.h"
#include "runtime/mailbox.h"

namespace tailrace {

/// Drives one source, as Flink's coordinator and source operators would: hands splits to readers,
/// starts checkpoints and reports their completion. Each `Run` method needs a thread of its own.
class SourceDriver {
 public:
  SourceDriver(std::stop_token stop, const ReadRequest& request)
      : stop_(std::move(stop)), keeps_updates_whole_(request.whole_updates) {}

  /// Before any `Run` method.
  void SetReaderCount(int count) { readers_.resize(count); }

  /// Returns when every reader has been told to finish.
  void RunEnumerator(SplitEnumerator& enumerator);
  void RunReader(int index, SourceReader& reader, Chain& chain);

  /// The consumer has come back for more, so the rows before `barrier` are delivered.
  void CompleteCheckpoint(Barrier barrier);

  bool is_scanning() const { return is_scanning_; }
  /// True while the source cannot go on until a checkpoint completes.
  bool awaits_checkpoint() const { return awaits_checkpoint_; }

 private:
  struct Idle {};
  struct Finish {};
  using Command = std::variant<Split, Barrier, Idle, Finish>;

  struct SplitFinished {
    int reader;
    Split split;
  };
  using Report = std::variant<SplitFinished, Barrier>;

  struct ReaderSlot {
    Mailbox<Command> commands;
    // The rest is known only to the enumerator's thread.
    int splits = 0;
    /// True while it reads a split that does not share its reader.
    bool occupied = false;
    bool told_idle = false;
    bool finished = false;
  };

  /// False once all readers are finished.
  bool AssignSplits(SplitEnumerator& enumerator);
  void ServeCommands(int index, SourceReader& reader, Chain& chain);

  std::stop_token stop_;
  bool keeps_updates_whole_;
  std::deque<ReaderSlot> readers_;
  Mailbox<Report> reports_;
  std::atomic<CheckpointId> completed_ = 0;
  std::atomic<bool> is_scanning_ = true;
  std::atomic<bool> awaits_checkpoint_ = false;
};

}  // namespace tailrace
