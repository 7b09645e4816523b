#pragma once

#include <string>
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
class JoinMemory {
 public:
  explicit JoinMemory(const OperatorContext& context)
      : identity_(RowIdentity(context.input())), answers_(context.state) {}

  /// Starts on a batch. Gives, for each row, whether it is a retraction that can be recalled.
  std::vector<bool> Begin(const ChangeBatch& batch);

  /// For the next rows of that batch: remembers what the additions were joined with, and puts what
  /// is remembered in place of what the retractions were.
  Joined Apply(const ChangeBatch& batch, const Joined& fresh);

  void Expire(int group, Stamp cutoff) { answers_.ExpireKeys(group, cutoff); }

 private:
  /// The columns that a retraction repeats.
  Names identity_;
  /// By a row, or its fingerprint if that is shorter: the count of its right rows, and those.
  Bags answers_;

  std::string key_bytes_;
  std::vector<StateKey> keys_;
  size_t next_key_ = 0;
};

}  // namespace tailrace
