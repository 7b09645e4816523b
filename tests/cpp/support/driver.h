#pragma once

#include <map>
#include <memory>
#include <vector>

#include "connector/source.h"
#include "support/changes.h"

namespace tailrace::test {

/// Plays the runtime's part on one thread, so that a test decides what happens between any two
/// polls.
class Driver {
 public:
  struct Checkpoint {
    CheckpointId id;
    std::string state;
    std::vector<Split> splits;
  };

  /// What happens to the readers after each poll that gave rows.
  enum class Upset : uint8_t {
    kNone,
    kRestore,  ///< New readers take over the splits of a completed checkpoint.
    kReturn,   ///< The splits go back to the enumerator.
  };

  explicit Driver(const std::shared_ptr<const Source>& source, int readers = 1);
  /// Reads several tables together.
  explicit Driver(const std::vector<TableRead>& reads, int readers = 1);
  /// With as many readers as the context's parallelism.
  Driver(const std::vector<TableRead>& reads, JobContext context);

  SplitEnumerator& enumerator() { return *enumerator_; }
  ChangeMode change_mode() const { return source_->properties().change_mode; }
  int finished_splits() const { return finished_splits_; }
  int upsets() const { return upsets_; }
  /// All that has come of the table at this position.
  const Changes& seen(int table) { return seen_[table]; }

  /// Hands out splits in turn, for as long as a reader can take one.
  void Deal();
  /// Deals, and polls each busy reader once.
  Changes Step(Upset upset = Upset::kNone);
  /// Steps until `count` rows or more have come.
  Changes Read(size_t count, Upset upset = Upset::kNone);
  /// Steps to the end of the scan or the snapshot.
  Changes Scan(Upset upset = Upset::kNone);
  /// Reads the snapshot, and lets the stream begin.
  Changes ScanAndFollow();

  Checkpoint Save();
  void Complete(CheckpointId checkpoint);
  /// Destroys the readers, and deals `splits` among new ones.
  void ReplaceReaders(const std::vector<Split>& splits, size_t count);
  /// Destroys the enumerator too.
  void Restart(const Checkpoint& checkpoint);

  /// Steps until the enumerator and all readers can save, as a job with a claim does, and completes
  /// the checkpoint.
  Checkpoint SaveDurably();
  /// Ends the run, and forgets what it has seen since `SaveDurably`.
  void Crash();
  /// Starts the next run from there, and gives the saved splits back to the enumerator.
  void Recover(int readers);

 private:
  struct Reader {
    std::unique_ptr<SourceReader> reader;
    size_t open_splits = 0;
    bool shares = false;
  };

  void Assign(const Split& split, Reader& reader);
  Changes PollAll();
  void Interrupt(Upset upset);

  std::shared_ptr<const Source> source_;
  ReadRequest request_;
  JobContext context_;
  std::unique_ptr<SplitEnumerator> enumerator_;
  std::vector<Reader> readers_;
  std::map<int, Changes> seen_;
  Checkpoint durable_{};
  std::map<int, Changes> durably_seen_;
  CheckpointId last_checkpoint_ = 0;
  int finished_splits_ = 0;
  int upsets_ = 0;
};

}  // namespace tailrace::test
