#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "checkpoint/output_log.h"
#include "checkpoint/record_log.h"
#include "state/keyed_state.h"

namespace tailrace {

/// Names one keyed state in every run of a job. Zero is the store's own.
using StateId = uint32_t;

/// Small facts by name, such as a split's position. An empty one is removed.
using Notes = std::map<std::string, std::string>;

/// One job's checkpoints: a log of what each changed. Old records go once the state has been
/// rewritten after them, which takes a few key groups in each checkpoint.
class CheckpointStore {
 public:
  /// Throws if the log is damaged.
  CheckpointStore(const std::string& folder, size_t outputs);

  /// Of the last checkpoint, or zero.
  int64_t number() const { return number_; }
  int64_t bytes() const { return log_.end() - log_.start(); }
  OutputLog& output(size_t number) { return outputs_.at(number); }
  /// The name of the note that counts an output's rows.
  static std::string RowsNote(size_t output);

  // At the start of each run, and in this order.
  /// Forgets all that came after the last checkpoint.
  void Rewind();
  std::string Note(const std::string& name) const;
  void Restore(const std::map<StateId, KeyedState*>& states,
               const std::stop_token& stop = {}) const;

  // For each checkpoint, and in this order.
  void Begin(int64_t state_bytes);
  /// Several threads may call it at once.
  void Save(StateId id, KeyedState& state);
  /// On return it is durable, and the outputs have released its rows. One that changes nothing
  /// writes nothing.
  void Commit(const Notes& notes);

 private:
  struct SavedState {
    StateId id;
    LogPosition position;
  };

  void Recover(const Record& record);
  void AcceptSaves();
  void ReleaseRows();

  std::deque<OutputLog> outputs_;
  int64_t number_ = 0;
  std::deque<SavedState> committed_;
  std::mutex saving_;
  std::vector<SavedState> uncommitted_;
  /// Of the last checkpoint or delivery.
  LogPosition last_end_ = 0;
  RecordLog log_;

  std::unique_ptr<KeyedState> notes_;
  /// The records from here on hold the whole state.
  LogPosition base_;
  /// Where the rewriting that is under way began.
  std::optional<LogPosition> next_base_;
  /// The key groups that the present checkpoint saves whole.
  int first_whole_ = 0;
  int end_of_whole_ = 0;
  /// How much the last checkpoint wrote, apart from what it rewrote.
  int64_t growth_ = 0;
  int64_t rewritten_ = 0;
};

}  // namespace tailrace
