#include <arrow/record_batch.h>

#include <numeric>
#include <optional>

#include "core/arrow_bridge.h"
#include "operator/join_memory.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// A function may answer differently each time, as a dimension may. So a retraction gets what its
/// row got, or blanks where nothing reads them.
class FunctionCall final : public Operator {
 public:
  FunctionCall(const FunctionStep& step, const PlanNode& node, const JobContext& context)
      : step_(step), schema_(ToArrow(node.output.schema)) {
    if (step.open) step_.function = step.open(context.stop);
    if (step.remembers) memory_.emplace(RowIdentity(node.input->output), *context.metrics);
  }

  void Process(const ChangeBatch& batch, const Emit& emit) override {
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

 private:
  std::vector<bool> Blanked(const ChangeBatch& batch) const {
    std::vector<bool> blanked(batch.num_rows());
    for (size_t row = 0; row < batch.kinds().size() && !step_.is_pure; ++row) {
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
  std::optional<JoinMemory> memory_;
};

}  // namespace

OperatorPtr MakeOperator(const FunctionStep& step, const PlanNode& node,
                         const JobContext& context) {
  return std::make_unique<FunctionCall>(step, node, context);
}

}  // namespace tailrace
