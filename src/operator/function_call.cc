#include <arrow/record_batch.h>

#include <limits>
#include <numeric>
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
        repeats_calls_(step.is_pure && RetractionsHold(context.input(), step.arguments)) {
    if (step.open) step_.function = step.open(context.job.stop);
    if (step.remembers) memory_.emplace(context);
  }

  // A slow function's first results should not wait for a whole batch.
  void Process(const ChangeBatch& batch, const Emit& emit) override {
    for (int64_t first = 0; first < batch.num_rows();) {
      const int64_t end = EndOfUpdate(batch, std::min(first + rows_per_call_, batch.num_rows()));
      if (end - first >= rows_per_call_) rows_per_call_ *= 2;
      Step(batch.Slice(first, end - first), emit);
      first = end;
    }
  }

  void Expire(int group, Stamp cutoff) override {
    if (memory_) memory_->Expire(group, cutoff);
  }

 private:
  void Step(const ChangeBatch& batch, const Emit& emit) {
    RecordBatchPtr results = Call(batch, memory_ ? memory_->Begin(batch) : Blanked(batch));
    if (memory_) {
      std::vector<int32_t> each(batch.num_rows());
      std::iota(each.begin(), each.end(), 0);
      results = memory_->Apply(batch, {std::move(each), results}).right;
    }
    arrow::ArrayVector columns = batch.rows()->columns();
    std::ranges::copy(results->columns(), std::back_inserter(columns));
    emit(ChangeBatch(arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)),
                     batch.kinds()));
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
    if (passed.empty()) {
      return TakeRows(Unwrap(arrow::RecordBatch::MakeEmpty(ToArrow(step_.results))), answers);
    }
    std::vector<int> columns;
    for (const std::string& name : step_.arguments) columns.push_back(schema_->GetFieldIndex(name));
    const ChangeBatch arguments(Unwrap(batch.rows()->SelectColumns(columns)), batch.kinds());
    return TakeRows(step_.function(arguments.Take(passed)).rows(), answers);
  }

  FunctionStep step_;
  std::shared_ptr<arrow::Schema> schema_;
  bool repeats_calls_;
  int64_t rows_per_call_ = step_.open ? 16 : std::numeric_limits<int32_t>::max();
  std::optional<JoinMemory> memory_;
};

}  // namespace

OperatorPtr MakeOperator(const FunctionStep& step, const OperatorContext& context) {
  return std::make_unique<FunctionCall>(step, context);
}

}  // namespace tailrace
