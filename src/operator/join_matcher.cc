#include "operator/join_matcher.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "core/arrow_bridge.h"
#include "core/row_bytes.h"
#include "operator/changes.h"
#include "operator/pairs.h"
#include "plan/stateful_properties.h"

namespace tailrace {
namespace {

/// Works in three steps, so that the condition is computed for all candidates at once.
class Matcher {
 public:
  Matcher(const JoinRules& rules, JoinTable& own, JoinTable& other, const ChangeBatch& changes)
      : rules_(rules),
        own_(own),
        other_(other),
        given_(changes),
        encoder_(changes.rows()->columns()),
        met_builder_(other.schema) {}

  /// Stores one key's changes, and lists what they may match.
  void Gather(const KeyRows& given) {
    const size_t first_change = changes_.size();
    bool needs_others = rules_.gives_pairs || own_.counts_matches();
    for (const int32_t row : given.rows) {
      Change change{&given.key, row, SignOf(row)};
      if (own_.is_kept) {
        const int64_t copies = own_.rows.Add(given.key, Encode(row), change.sign);
        if (change.sign < 0 && copies == 0) continue;  // It has expired.
        change.is_decisive = copies == (change.sign > 0 ? 0 : 1);
      }
      needs_others |= change.is_decisive;
      if (rules_.Probes(other_)) changes_.push_back(change);
    }
    if (changes_.size() == first_change || !needs_others) return;

    const size_t first_met = met_.size();
    other_.rows.Scan(given.key, {}, [&](std::string_view row, const Tally& tally) {
      met_builder_.Append(row);
      met_.push_back({&given.key, tally.count, tally.note, tally.note});
      return true;
    });
    for (size_t change = first_change; change < changes_.size(); ++change) {
      if (!rules_.gives_pairs && !own_.counts_matches() && !changes_[change].is_decisive) continue;
      for (size_t met = first_met; met < met_.size(); ++met) {
        candidates_.Add(static_cast<int32_t>(change), static_cast<int32_t>(met));
      }
    }
  }

  /// In place of `Gather`, for all the changes at once. Neither side counts on being kept.
  void Meet(RecordBatchPtr rows, Pairs candidates) {
    changes_.reserve(given_.num_rows());
    for (int32_t row = 0; row < given_.num_rows(); ++row) changes_.push_back({nullptr, row, 1});
    met_rows_ = std::move(rows);
    candidates_ = std::move(candidates);
  }

  /// For rows that can match nothing.
  void PassAlone(std::span<const int32_t> rows) {
    for (const int32_t row : rows) {
      if (own_.shows_unmatched) Output(row, kNoRow, SignOf(row));
    }
  }

  ChangeBatch Finish() {
    if (!met_rows_) met_rows_ = met_builder_.Finish();
    PairUp();
    if (own_.counts_matches()) SettleOwnRows();
    if (other_.counts_matches()) SettleOtherRows();
    return ChangeBatch(Combine(output_, rules_.result_schema), std::move(kinds_));
  }

 private:
  struct Change {
    const StateKey* key;
    int32_t row;
    int sign;
    /// True for a row's first copy to come, and its last to go. Rows that are not kept are
    /// never retracted, so each of those may count.
    bool is_decisive = true;
    int64_t matches = 0;
  };

  /// A distinct row of the other input.
  struct Met {
    const StateKey* key = nullptr;
    int64_t copies = 0;
    int64_t matches_before = 0;
    int64_t matches = 0;
  };

  int SignOf(int32_t row) const { return IsRetraction(given_.kind(row)) ? -1 : 1; }

  std::string_view Encode(int32_t row) { return encoder_(row); }

  void Output(int32_t own_row, int32_t other_row, int64_t count) {
    for (int64_t copy = 0; copy < std::abs(count); ++copy) {
      output_.Add(own_row, other_row);
      kinds_.push_back(count > 0 ? RowKind::kInsert : RowKind::kDelete);
    }
  }

  void PairUp() {
    ArrayPtr verdicts;
    if (rules_.condition && !candidates_.own.empty()) {
      Pairs rows{{}, candidates_.other};
      for (const int32_t change : candidates_.own) rows.own.push_back(changes_[change].row);
      const ChangeBatch pairs(Combine(rows, rules_.pair_schema), KindsAt(given_, rows.own));
      verdicts = rules_.bad_rows.Judge(pairs, rules_.condition);
    }
    const auto* const holds = static_cast<const arrow::BooleanArray*>(verdicts.get());
    Met indexed{.copies = 1};
    for (int64_t i = 0; i < std::ssize(candidates_.own); ++i) {
      if (holds != nullptr && (holds->IsNull(i) || !holds->Value(i))) continue;
      Change& change = changes_[candidates_.own[i]];
      Met& met = met_.empty() ? indexed : met_[candidates_.other[i]];
      ++change.matches;
      if (change.is_decisive) met.matches += change.sign;
      if (rules_.gives_pairs) Output(change.row, candidates_.other[i], change.sign * met.copies);
    }
  }

  static bool Shows(const JoinTable& table, int64_t matches) {
    return matches > 0 ? table.shows_matched : table.shows_unmatched;
  }

  void SettleOwnRows() {
    for (const Change& change : changes_) {
      if (Shows(own_, change.matches)) Output(change.row, kNoRow, change.sign);
      if (change.sign < 0 || change.matches == 0 || !own_.is_kept) continue;
      own_.rows.Update(*change.key, Encode(change.row),
                       [&](Tally& tally) { tally.note = change.matches; });
    }
  }

  void SettleOtherRows() {
    RowEncoder encode(met_rows_->columns());
    for (int32_t row = 0; row < std::ssize(met_); ++row) {
      const Met& met = met_[row];
      if (met.matches == met.matches_before) continue;
      other_.rows.Update(*met.key, encode(row),
                         [&](Tally& tally) { tally.note = std::max<int64_t>(met.matches, 0); });
      const bool shows = Shows(other_, met.matches);
      if (shows == Shows(other_, met.matches_before) || rules_.gives_final_rows) continue;
      Output(kNoRow, row, shows ? met.copies : -met.copies);
    }
  }

  /// As many columns as `schema` has: the left input's, and then the right one's.
  RecordBatchPtr Combine(const Pairs& rows, const std::shared_ptr<arrow::Schema>& schema) const {
    const auto columns_of = [&](Side side) {
      const bool is_own = side == own_.side;
      return TakeRows(is_own ? given_.rows() : met_rows_, is_own ? rows.own : rows.other)
          ->columns();
    };
    arrow::ArrayVector columns = columns_of(Side::kLeft);
    if (std::ssize(columns) < schema->num_fields()) {
      std::ranges::copy(columns_of(Side::kRight), std::back_inserter(columns));
    }
    return arrow::RecordBatch::Make(schema, std::ssize(rows.own), std::move(columns));
  }

  const JoinRules& rules_;
  JoinTable& own_;
  JoinTable& other_;
  const ChangeBatch& given_;
  RowEncoder encoder_;

  std::vector<Change> changes_;
  std::vector<Met> met_;
  RowBuilder met_builder_;
  RecordBatchPtr met_rows_;
  /// Positions in `changes_` and `met_`.
  Pairs candidates_;

  Pairs output_;
  std::vector<RowKind> kinds_;
};

}  // namespace

JoinRules JoinRules::Of(const JoinStep& step, const OperatorContext& context) {
  const PlanNode& node = context.node;
  const Schema pair = PairSchema(step, node.input->output.schema, node.right->output.schema);
  return {
      .gives_pairs = step.gives_pairs(),
      .gives_final_rows = node.output.change_mode == ChangeMode::kInsertOnly &&
                          (step.keeps_unmatched_left() || step.keeps_unmatched_right()),
      .condition = step.condition ? CompileCondition(*step.condition, pair) : Evaluator(),
      .pair_schema = ToArrow(pair),
      .result_schema = ToArrow(node.output.schema),
      .bad_rows = BadRows(context.job),
  };
}

ChangeBatch JoinRules::Alone(Side side, const ChangeBatch& rows) const {
  const arrow::ArrayVector& own = rows.rows()->columns();
  const int64_t first = side == Side::kLeft ? 0 : result_schema->num_fields() - std::ssize(own);
  arrow::ArrayVector columns;
  for (const auto& field : result_schema->fields()) {
    const int64_t position = std::ssize(columns) - first;
    columns.push_back(position >= 0 && position < std::ssize(own)
                          ? own[position]
                          : Unwrap(arrow::MakeArrayOfNull(field->type(), rows.num_rows(), Pool())));
  }
  return ChangeBatch(arrow::RecordBatch::Make(result_schema, rows.num_rows(), std::move(columns)));
}

ChangeBatch Match(const JoinRules& rules, JoinTable& own, JoinTable& other,
                  const ChangeBatch& changes, const arrow::ArrayVector& keys,
                  std::span<const KeyRows> share) {
  Matcher matcher(rules, own, other, changes);
  ForEachKey(share, {&own.rows.keys(), &other.rows.keys()}, [&](const KeyRows& one) {
    const auto is_null = [&](const ArrayPtr& key) { return key->IsNull(one.rows.front()); };
    std::ranges::any_of(keys, is_null) ? matcher.PassAlone(one.rows) : matcher.Gather(one);
  });
  return matcher.Finish();
}

ChangeBatch MatchIndexed(const JoinRules& rules, JoinTable& own, JoinTable& other,
                         const ChangeBatch& inserts, RecordBatchPtr indexed, Pairs candidates) {
  Matcher matcher(rules, own, other, inserts);
  matcher.Meet(std::move(indexed), std::move(candidates));
  return matcher.Finish();
}

}  // namespace tailrace
