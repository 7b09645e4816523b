#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/arrays.h"
#include "core/change_batch.h"
#include "operator/operator.h"
#include "state/bags.h"

namespace tailrace {

/// What a join gives for a batch: for each row of output, the input row and its right columns.
struct Joined {
  /// In ascending order.
  std::vector<int32_t> left;
  RecordBatchPtr right;
};

/// Remembers what each live row was joined with, so that its retraction cancels exactly that.
///
/// Rows that ask the same mostly get the same. So the first answer to each question is only
/// counted, and a row is remembered by itself if it got another.
class JoinMemory {
 public:
  /// `question` names the columns on which an answer depends.
  JoinMemory(const OperatorContext& context, Names question);

  /// Starts on a batch. Gives, for each row, whether it is a retraction that can be recalled.
  std::vector<bool> Begin(const ChangeBatch& batch);

  /// For the next rows of that batch: remembers what the additions were joined with, and puts what
  /// is remembered in place of what the retractions were.
  Joined Apply(const ChangeBatch& batch, const Joined& fresh);

  void Expire(int group, Stamp cutoff) { answers_.ExpireKeys(group, cutoff); }

 private:
  /// For each row, these columns, or their fingerprint if that is shorter.
  class Keys {
   public:
    explicit Keys(Names columns) : columns_(std::move(columns)) {}

    void Begin(const ChangeBatch& batch) { unread_ = batch.rows(); }
    /// Fetches the entries of later rows meanwhile.
    const StateKey& At(size_t row, const KeyedState& state);

   private:
    void Read(const arrow::RecordBatch& rows);

    Names columns_;
    /// Until a key is needed: a batch of additions with their usual answers needs no row's.
    RecordBatchPtr unread_;
    std::string bytes_;
    std::vector<StateKey> keys_;
  };

  void Remember(size_t row, const std::string& answer);
  /// Empty if the row was never added.
  std::string Forget(size_t row);

  Keys rows_;
  Keys questions_;
  /// False if a retraction may be of a row that is not remembered, which a count cannot tell.
  bool counts_answers_;
  /// By row. An answer is the count of its right rows, and those.
  Bags answers_;
  /// By question: how many live rows got its usual answer, and that.
  KeyedState& usual_answers_;
  size_t next_row_ = 0;
};

}  // namespace tailrace
