#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>

#include "connector/dimension.h"
#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "expression/node.h"
#include "operator/changes.h"
#include "operator/join_memory.h"
#include "operator/operator.h"
#include "operator/pairs.h"

namespace tailrace {
namespace {

class LookupJoin final : public Operator {
 public:
  LookupJoin(const LookupStep& step, const OperatorContext& context)
      : keeps_misses_(step.type == JoinType::kLeft),
        upserts_(context.node.output.change_mode == ChangeMode::kUpsert),
        schema_(ToArrow(context.node.output.schema)),
        dimension_(OpenDimension(step.view, context.job)),
        bad_rows_(BadRowsOf(context.input(), context.job)),
        bad_pairs_(context.job) {
    const StreamProperties& input = context.input();
    for (size_t i = 0; i < step.probes.size(); ++i) {
      probes_.push_back(ForChanges(Compile(step.probes[i], input.schema), step.probes[i], input));
      key_.push_back(FieldOf(step.view.request.columns, step.view.request.key[i]));
    }
    if (step.condition) condition_ = CompileCondition(*step.condition, context.node.output.schema);
    Names question;
    for (const Expression& probe : step.probes) CollectColumns(probe, question);
    if (step.condition) CollectColumns(*step.condition, question);
    if (step.remembers) memory_.emplace(context, std::move(question));
  }

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    for (int64_t first = 0; first < batch.num_rows();) {
      const int64_t end = EndOfUpdate(batch, std::min(first + rows_per_step_, batch.num_rows()));
      Step(batch.Slice(first, end - first), emit);
      first = end;
    }
  }

  void Expire(int group, Stamp cutoff) override {
    if (memory_) memory_->Expire(group, cutoff);
  }

 private:
  static constexpr int64_t kBytesPerStep = 10 << 20;
  static constexpr int64_t kBytesPerBatch = 4 << 20;

  void Step(const ChangeBatch& given, const Emit& emit) {
    arrow::ArrayVector probes;
    const ChangeBatch batch = bad_rows_.Sift(given, [&](const ChangeBatch& run) {
      probes.clear();
      for (const ChangeEvaluator& evaluate : probes_) probes.push_back(evaluate(run));
    });
    if (batch.num_rows() == 0) return;

    // Without memory, whoever reads a retraction needs none of its right columns.
    std::vector<bool> skipped(batch.num_rows());
    if (memory_) {
      skipped = memory_->Begin(batch);
    } else {
      for (size_t row = 0; row < batch.kinds().size(); ++row)
        skipped[row] = IsRetraction(batch.kinds()[row]);
    }
    const Matches matches = Look(probes, skipped);

    // A few keys may stand for very many rows, or very large ones.
    const RowSizer left_bytes(*batch.rows());
    const RowSizer right_bytes(*matches.rows);
    int64_t total = 0;
    for (int64_t first = 0, end = 0; end < batch.num_rows(); first = end) {
      for (const int64_t limit = total + kBytesPerBatch; end < batch.num_rows() && total < limit;
           ++end) {
        const RowRange range = matches.ranges[end];
        if (range.count > 0)
          total += right_bytes(range.first, range.count) + (range.count * left_bytes(end, 1));
      }
      end = EndOfUpdate(batch, end);
      emit(JoinRows(batch.Slice(first, end - first), matches.rows,
                    std::span(matches.ranges).subspan(first, end - first)));
    }
    AdaptStep(batch.num_rows(), std::min(total, ReferencedBytes(*matches.rows)));
  }

  /// How much a key fetches, only trying can tell.
  void AdaptStep(int64_t rows, int64_t matched_bytes) {
    constexpr int64_t kMostRows = 1 << 18;
    constexpr int64_t kMostUntried = 2048;
    const int64_t most =
        std::max(rows_per_step_, std::min(8 * rows, matched_bytes > 0 ? kMostRows : kMostUntried));
    rows_per_step_ = std::clamp<int64_t>(kBytesPerStep * rows / (matched_bytes + 1), 1, most);
  }

  ChangeBatch JoinRows(const ChangeBatch& batch, const RecordBatchPtr& right,
                       std::span<const RowRange> ranges) {
    const Pairs pairs = AddUnmatched(batch, PairUp(batch, right, ranges));
    Joined joined{pairs.own, TakeRows(right, pairs.other)};
    if (memory_) joined = memory_->Apply(batch, joined);

    std::vector<RowKind> kinds;
    for (size_t i = 0; i < joined.left.size() && !batch.inserts_only(); ++i) {
      const bool lost_its_match = upserts_ && !keeps_misses_ && pairs.other[i] == kNoRow;
      kinds.push_back(lost_its_match ? RowKind::kDelete : batch.kind(joined.left[i]));
    }
    return ChangeBatch(Combine(batch, joined), std::move(kinds));
  }

  /// A probe that the key's type cannot hold matches nothing.
  Matches Look(const arrow::ArrayVector& probes, const std::vector<bool>& skipped) {
    const auto rows = static_cast<int32_t>(skipped.size());
    arrow::ArrayVector keys;
    for (size_t i = 0; i < probes.size(); ++i) {
      keys.push_back(ConvertOrNull(
          probes[i], [&](const ArrayPtr& values) { return CastExactly(values, key_[i].type); }));
    }
    std::vector<int32_t> wanted(rows);
    for (int32_t row = 0; row < rows; ++row) wanted[row] = skipped[row] ? kNoRow : row;
    return dimension_->Find(TakeRows(arrow::RecordBatch::Make(ToArrow(key_), rows, keys), wanted));
  }

  Pairs PairUp(const ChangeBatch& batch, const RecordBatchPtr& right,
               std::span<const RowRange> ranges) const {
    Pairs pairs;
    for (int32_t row = 0; row < std::ssize(ranges); ++row) {
      const auto [first, count] = ranges[row];
      for (int32_t match = first; match < first + count; ++match) pairs.Add(row, match);
    }
    if (!condition_) return pairs;

    const ChangeBatch candidates(Combine(batch, {pairs.own, TakeRows(right, pairs.other)}),
                                 KindsAt(batch, pairs.own));
    const ArrayPtr verdicts = bad_pairs_.Judge(candidates, condition_);
    const auto& holds = static_cast<const arrow::BooleanArray&>(*verdicts);
    Pairs kept;
    for (int64_t i = 0; i < holds.length(); ++i) {
      if (holds.IsValid(i) && holds.Value(i)) kept.Add(pairs.own[i], pairs.other[i]);
    }
    return kept;
  }

  Pairs AddUnmatched(const ChangeBatch& batch, const Pairs& matched) const {
    const auto goes_on_alone = [&](RowKind kind) {
      if (keeps_misses_) return true;
      // An upsert does not say whether the row that it replaces had a match.
      return !memory_ && (IsRetraction(kind) || (upserts_ && kind == RowKind::kUpdateAfter));
    };
    Pairs pairs;
    size_t next = 0;
    for (int32_t row = 0, end = static_cast<int32_t>(batch.num_rows()); row < end; ++row) {
      const size_t first = next;
      for (; next < matched.own.size() && matched.own[next] == row; ++next) {
        pairs.Add(row, matched.other[next]);
      }
      if (next == first && goes_on_alone(batch.kind(row))) pairs.Add(row, kNoRow);
    }
    return pairs;
  }

  RecordBatchPtr Combine(const ChangeBatch& batch, const Joined& joined) const {
    arrow::ArrayVector columns = TakeRows(batch.rows(), joined.left)->columns();
    std::ranges::copy(joined.right->columns(), std::back_inserter(columns));
    return arrow::RecordBatch::Make(schema_, std::ssize(joined.left), std::move(columns));
  }

  bool keeps_misses_;
  bool upserts_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<Dimension> dimension_;
  BadRows bad_rows_;
  /// A pair on which the condition fails is no match.
  BadRows bad_pairs_;
  std::vector<ChangeEvaluator> probes_;
  Schema key_;
  Evaluator condition_;
  std::optional<JoinMemory> memory_;
  int64_t rows_per_step_ = 256;
};

}  // namespace

OperatorPtr MakeOperator(const LookupStep& step, const OperatorContext& context) {
  return std::make_unique<LookupJoin>(step, context);
}

}  // namespace tailrace
