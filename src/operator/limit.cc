#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <unordered_map>

#include "core/arrays.h"
#include "core/arrow_bridge.h"
#include "core/row_bytes.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// Passes changes on as they are, and never ends between the halves of an update.
class Limit final : public Operator {
 public:
  explicit Limit(int64_t count) : remaining_(count) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    int64_t end = 0;
    for (const int64_t rows = batch.num_rows(); end < rows && remaining_ > 0; ++end) {
      if (batch.kind(end) != RowKind::kUpdateBefore) --remaining_;
    }
    emit(batch.Slice(0, end));
  }

  bool finished() const override { return remaining_ == 0; }

 private:
  int64_t remaining_;
};

/// Applies changes until enough rows are live at once, and emits only those.
class FoldingLimit final : public Operator {
 public:
  FoldingLimit(int64_t count, const StreamProperties& input)
      : count_(count),
        upserts_(input.change_mode == ChangeMode::kUpsert),
        finished_(count == 0),
        identity_(RowIdentity(input)) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    Apply(batch);
    finished_ = std::ssize(position_by_key_) == count_;
    if (finished_) {
      emit(TakeLiveRows());
    } else if (is_live_.size() > (2 * position_by_key_.size()) + kSlack) {
      Apply(TakeLiveRows());
    }
  }

  void OnEnd(Side /*side*/, const Emit& emit) override {
    if (!finished_ && !held_.empty()) emit(TakeLiveRows());
  }

  bool finished() const override { return finished_; }

 private:
  /// How many dead rows are not worth a compaction.
  static constexpr size_t kSlack = 1024;

  void Apply(const ChangeBatch& batch) {
    RowEncoder identity_of(ColumnsNamed(*batch.rows(), identity_));
    int64_t row = 0;
    for (; row < batch.num_rows() && std::ssize(position_by_key_) < count_; ++row) {
      std::string key(identity_of(row));
      const bool retracts = IsRetraction(batch.kind(row));
      if (retracts || upserts_) Remove(key);
      if (!retracts) position_by_key_.emplace(std::move(key), is_live_.size());
      is_live_.push_back(!retracts);
    }
    held_.emplace_back(batch.rows()->Slice(0, row));
  }

  /// A stream that starts mid-history may retract a row that it never added.
  void Remove(const std::string& key) {
    if (const auto found = position_by_key_.find(key); found != position_by_key_.end()) {
      is_live_[found->second] = false;
      position_by_key_.erase(found);
    }
  }

  ChangeBatch TakeLiveRows() {
    arrow::BooleanBuilder mask;
    Check(mask.AppendValues(is_live_));
    ChangeBatch live = ChangeBatch::Concatenate(held_).Filter(Unwrap(mask.Finish()));
    held_.clear();
    is_live_.clear();
    position_by_key_.clear();
    return live;
  }

  int64_t count_;
  bool upserts_;
  bool finished_;
  Names identity_;
  std::vector<ChangeBatch> held_;
  /// One for each row of `held_`.
  std::vector<bool> is_live_;
  std::unordered_multimap<std::string, size_t> position_by_key_;
};

}  // namespace

OperatorPtr MakeOperator(const LimitStep& step, const OperatorContext& context) {
  const StreamProperties& input = context.input();
  if (input.change_mode == ChangeMode::kInsertOnly) return std::make_unique<Limit>(step.count);
  return std::make_unique<FoldingLimit>(step.count, input);
}

OperatorPtr MakeOperator(const FirstChangesStep& step, const OperatorContext& /*context*/) {
  return std::make_unique<Limit>(step.count);
}

}  // namespace tailrace
