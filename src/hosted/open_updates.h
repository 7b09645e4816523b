#pragma once

#include <optional>

#include "core/change_batch.h"
#include "core/text.h"

namespace tailrace::hosting {

/// A host's shuffles and barriers can part the halves of an update, and a first half by itself
/// would delete the row. So each waits here for the next change of its key. One that a filter or a
/// join has left alone goes on after a while.
class OpenUpdates {
 public:
  /// If `keeps_order`, a first half waits only until any other change comes.
  OpenUpdates(Names key, bool keeps_order) : key_(std::move(key)), keeps_order_(keeps_order) {}

  /// The changes that can go on, without the first halves of whole updates.
  ChangeBatch Pass(const ChangeBatch& changes);
  /// Gives up those that already waited at the last call.
  std::optional<ChangeBatch> Expire();
  void ExpireAllNext() { old_ = waiting_ ? waiting_->num_rows() : 0; }

  const std::optional<ChangeBatch>& waiting() const { return waiting_; }

 private:
  const Names key_;
  const bool keeps_order_;
  std::optional<ChangeBatch> waiting_;
  /// How many of the first rows of `waiting_` will expire next.
  int64_t old_ = 0;
};

}  // namespace tailrace::hosting
