#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/arrays.h"
#include "core/change_batch.h"
#include "operator/keyed_state.h"

namespace tailrace {

/// What a join gives for a batch: for each row of output, the input row and its right columns.
struct Joined {
  /// In ascending order.
  std::vector<int32_t> left;
  RecordBatchPtr right;
};

/// Remembers what each live row was joined with, so that its retraction cancels exactly that.
class JoinMemory {
 public:
  /// `identity` is the columns that a retraction repeats.
  JoinMemory(Names identity, Metrics& metrics) : identity_(std::move(identity)), state_(metrics) {}

  /// Starts on a batch. Gives, for each row, whether it is a retraction that can be recalled.
  std::vector<bool> Begin(const ChangeBatch& batch);

  /// For the next rows of that batch: remembers what the additions were joined with, and puts what
  /// is remembered in place of what the retractions were.
  Joined Apply(const ChangeBatch& batch, const Joined& fresh);

 private:
  Names identity_;
  /// By a row's fingerprint, a stack with an entry for each live row that has it. An entry is the
  /// right rows, then their size in bytes and their count.
  KeyedState state_;
  std::deque<std::string> fingerprints_;
};

}  // namespace tailrace
