#include <arrow/record_batch.h>

#include <limits>
#include <optional>

#include "core/arrow_bridge.h"
#include "operator/changes.h"
#include "operator/join_memory.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// A function may answer differently each time, as a dimension may. So a retraction gets what its
/// row got, or blanks where nothing reads them.
class FunctionCall final : public Operator {
 public:
  FunctionCall(const FunctionStep& step, const OperatorContext& context)
      : step_(step),
        schema_(ToArrow(context.node.output.schema)),
        bad_rows_(BadRowsOf(context.input(), context.job)) {
    // A mere check, which has no results, must stop the retractions of the rows that it stops.
    const bool stops_rows = step.results.empty() && bad_rows_.are_passed_over();
    repeats_calls_ =
        (step.is_pure || stops_rows) && RetractionsHold(context.input(), step.arguments);
    if (step.open) step_.function = step.open(context.job.stop);
    if (step.remembers) memory_.emplace(context, step.arguments);
  }

  // A slow function's first results should not wait for a whole batch.
  void Process(const ChangeBatch& batch, const Emit& emit) override {
    for (int64_t first = 0; first < batch.num_rows();) {
      const int64_t end = EndOfUpdate(batch, std::min(first + rows_per_call_, batch.num_rows()));
      if (end - first >= rows_per_call_) rows_per_call_ *= 2;
      const ChangeBatch slice = batch.Slice(first, end - first);
      emit(memory_ ? ComputeOrRecall(slice, *memory_) : Compute(slice));
      first = end;
    }
  }

  void Expire(int group, Stamp cutoff) override {
    if (memory_) memory_->Expire(group, cutoff);
  }

 private:
  ChangeBatch Compute(const ChangeBatch& batch) const {
    return bad_rows_.Map(batch, schema_, [this](const ChangeBatch& run) {
      return Combine(run, *Call(run, Blanked(run)));
    });
  }

  /// A bad row is remembered as having given nothing, so its retraction gives nothing either.
  ChangeBatch ComputeOrRecall(const ChangeBatch& batch, JoinMemory& memory) const {
    const std::vector<bool> recalled = memory.Begin(batch);
    std::vector<int32_t> answered;
    std::vector<ChangeBatch> answers;
    bad_rows_.ForEachRun(batch, [&](const ChangeBatch& run, int64_t first) {
      const int64_t end = first + run.num_rows();
      answers.emplace_back(Call(run, {recalled.begin() + first, recalled.begin() + end}));
      for (int64_t row = first; row < end; ++row) answered.push_back(static_cast<int32_t>(row));
    });
    const Joined joined = memory.Apply(
        batch, {std::move(answered),
                answers.empty() ? NoResults() : ChangeBatch::Concatenate(answers).rows()});
    return Combine(batch.Take(joined.left), *joined.right);
  }

  ChangeBatch Combine(const ChangeBatch& batch, const arrow::RecordBatch& results) const {
    arrow::ArrayVector columns = batch.rows()->columns();
    std::ranges::copy(results.columns(), std::back_inserter(columns));
    return ChangeBatch(arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)),
                       batch.kinds());
  }

  RecordBatchPtr NoResults() const {
    return Unwrap(arrow::RecordBatch::MakeEmpty(ToArrow(step_.results)));
  }

  std::vector<bool> Blanked(const ChangeBatch& batch) const {
    std::vector<bool> blanked(batch.num_rows());
    for (size_t row = 0; row < batch.kinds().size() && !repeats_calls_; ++row) {
      blanked[row] = IsRetraction(batch.kinds()[row]);
    }
    return blanked;
  }

  /// A row for each of the batch's, with NULLs where that is skipped.
  RecordBatchPtr Call(const ChangeBatch& batch, const std::vector<bool>& skipped) const {
    std::vector<int32_t> passed;
    std::vector<int32_t> answers(skipped.size(), kNoRow);
    for (int32_t row = 0; row < std::ssize(skipped); ++row) {
      if (skipped[row]) continue;
      answers[row] = static_cast<int32_t>(passed.size());
      passed.push_back(row);
    }
    if (passed.empty()) return TakeRows(NoResults(), answers);
    std::vector<int> columns;
    for (const std::string& name : step_.arguments) columns.push_back(schema_->GetFieldIndex(name));
    const ChangeBatch arguments(Unwrap(batch.rows()->SelectColumns(columns)), batch.kinds());
    return TakeRows(step_.function(arguments.Take(passed)).rows(), answers);
  }

  FunctionStep step_;
  std::shared_ptr<arrow::Schema> schema_;
  BadRows bad_rows_;
  bool repeats_calls_ = false;
  int64_t rows_per_call_ = step_.open ? 16 : std::numeric_limits<int32_t>::max();
  std::optional<JoinMemory> memory_;
};

}  // namespace

OperatorPtr MakeOperator(const FunctionStep& step, const OperatorContext& context) {
  return std::make_unique<FunctionCall>(step, context);
}

}  // namespace tailrace
