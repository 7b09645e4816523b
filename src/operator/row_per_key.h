#pragma once

#include <string>

#include "operator/changes.h"
#include "operator/keyed_batch.h"
#include "operator/operator.h"

namespace tailrace {

/// An operator whose result has at most one row for each key. A batch gives one net change for
/// each key that it alters, or in a bounded plan none, as the final rows come at the end.
class RowPerKey : public Operator {
 public:
  void Process(const ChangeBatch& batch, const Emit& emit) final;
  void OnEnd(Side side, const Emit& emit) override;

 protected:
  explicit RowPerKey(const OperatorContext& context);

  /// Starts on a batch, and gives its keys. It changes no state.
  virtual arrow::ArrayVector Begin(const ChangeBatch& batch) = 0;

  // Threads call these at once, for keys of different groups.
  virtual void Apply(const KeyRows& changes) = 0;
  /// Appends the key's encoded row; false if it has none.
  virtual bool Show(const StateKey& key, std::string& row) const = 0;
  /// The key had no row before these changes, and has none after them.
  virtual void OnStray(const KeyRows& /*changes*/, ChangeWriter& /*output*/) const {}

  /// Has a value for each key with a row.
  virtual const KeyedState& keys() const = 0;

  bool waits_for_end() const { return waits_for_end_; }
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

 private:
  ChangeWriter ApplyAll(std::span<const KeyRows> share);
  /// With dead letters, a key has no row while its result does not fit, and `misfit` says why.
  bool ShowIfItFits(const StateKey& key, std::string& row, std::string& misfit) const;
  DeadLetter LetterOf(const StateKey& key, const std::string& misfit) const;

  std::shared_ptr<arrow::Schema> schema_;
  Schema key_columns_;
  bool waits_for_end_;
  bool upserts_;
  /// Later steps would otherwise let a row expire that is alive here.
  bool repeats_unchanged_rows_;
  int threads_;
  BadRows bad_rows_;
};

}  // namespace tailrace
