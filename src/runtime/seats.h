#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/chain.h"
#include "runtime/checkpointer.h"

// What a source and a stage put into a checkpoint, and how they come back from it.
namespace tailrace {

class SourceSeat {
 public:
  /// Throws if the last checkpoint has these tables, but not as one source.
  SourceSeat(Checkpointer& checkpointer, std::span<const PlanNode* const> reads);

  Claim claim() const;
  /// True if it had given all its rows by the last checkpoint.
  bool has_ended() const { return has_ended_; }
  /// As of the last checkpoint, if there is one.
  std::unique_ptr<SplitEnumerator> OpenEnumerator(const Source& source, const ReadRequest& request,
                                                  const JobContext& context);

  void RequestCheckpoint() { checkpointer_.Request(); }
  void Pass(const std::string& enumerator, const std::vector<Split>& splits);
  void End();

 private:
  std::string NameOf(std::string_view note) const;
  std::string NameOfSplit(size_t position) const;
  Notes NotesOf(const std::string& enumerator, const std::vector<Split>& splits);

  Checkpointer& checkpointer_;
  Checkpointer::Seat& seat_;
  int number_;
  std::string reads_;
  bool has_ended_;
  std::string enumerator_;
  std::vector<Split> splits_;
  size_t saved_splits_ = 0;
};

class StageSeat {
 public:
  StageSeat(Checkpointer& checkpointer, const PlanNode& first, Chain& chain);

  /// Its keyed states, unless it had ended by the last checkpoint.
  const std::map<StateId, KeyedState*>& states() const { return states_; }

  /// In place of the chain's own start, and after its states have been restored.
  void Start();
  void Pass();
  void End();

 private:
  Checkpointer& checkpointer_;
  Checkpointer::Seat& seat_;
  Chain& chain_;
  /// Has a letter for each input that has ended.
  std::string note_name_;
  std::string ended_;
  std::map<StateId, KeyedState*> states_;
};

}  // namespace tailrace
