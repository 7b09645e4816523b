#include "operator/changes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <numeric>

#include "core/arrays.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "operator/keyed_batch.h"

namespace tailrace {

ChangeBatch ChangeWriter::Finish() {
  origins_.clear();
  return ChangeBatch(rows_->Finish(), std::exchange(kinds_, {}));
}

ChangeBatch ChangeWriter::Interleave(std::span<ChangeWriter> writers) {
  std::vector<int32_t> origins;
  std::vector<ChangeBatch> parts;
  for (ChangeWriter& writer : writers) {
    origins.insert(origins.end(), writer.origins_.begin(), writer.origins_.end());
    parts.push_back(writer.Finish());
  }
  ChangeBatch all = ChangeBatch::Concatenate(parts);
  if (std::ranges::is_sorted(origins)) return all;
  // A counting sort.
  std::vector<int32_t> next(std::ranges::max(origins) + 1);
  for (const int32_t origin : origins) ++next[origin];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  std::vector<int32_t> order(origins.size());
  for (int32_t row = 0; row < std::ssize(origins); ++row) order[next[origins[row]]++] = row;
  return all.Take(order);
}

std::vector<int8_t> SignsOf(const ChangeBatch& batch) {
  std::vector<int8_t> signs(batch.num_rows(), 1);
  std::ranges::transform(batch.kinds(), signs.begin(),
                         [](RowKind kind) -> int8_t { return IsRetraction(kind) ? -1 : 1; });
  return signs;
}

std::vector<RowKind> KindsAt(const ChangeBatch& batch, std::span<const int32_t> rows) {
  std::vector<RowKind> kinds;
  if (batch.inserts_only()) return kinds;
  for (const int32_t row : rows) kinds.push_back(batch.kind(row));
  return kinds;
}

namespace {

/// The changes without those that undo each other.
ChangeBatch Consolidate(const ChangeBatch& changes) {
  const std::vector<int8_t> signs = SignsOf(changes);
  const KeyedBatch equal(changes.rows()->columns(), changes.num_rows());
  std::vector<int32_t> kept;
  for (const auto& [bytes, rows] : equal.keys()) {
    int32_t net = 0;
    for (const int32_t row : rows) net += signs[row];
    for (const int32_t row : rows) {
      if (net * signs[row] <= 0) continue;
      kept.push_back(row);
      net -= signs[row];
    }
  }
  return changes.Take(kept);
}

}  // namespace

ChangeBatch NetChanges(const ChangeBatch& changes, const Names& key) {
  if (changes.inserts_only()) return changes;
  const ChangeBatch net = Consolidate(changes);
  const auto retracts = [&](int32_t row) { return IsRetraction(net.kind(row)); };
  std::vector<int32_t> deletions;
  std::vector<int32_t> updates;
  std::vector<int32_t> inserts;
  const KeyedBatch by_key(ColumnsNamed(*net.rows(), key), net.num_rows());
  for (const auto& [bytes, rows] : by_key.keys()) {
    if (!key.empty() && rows.size() == 2 && retracts(rows[0]) != retracts(rows[1])) {
      const size_t before = retracts(rows[0]) ? 0 : 1;
      updates.insert(updates.end(), {rows[before], rows[1 - before]});
    } else {
      for (const int32_t row : rows) (retracts(row) ? deletions : inserts).push_back(row);
    }
  }
  std::vector<RowKind> kinds(deletions.size(), RowKind::kDelete);
  for (size_t i = 0; i < updates.size(); i += 2) {
    kinds.insert(kinds.end(), {RowKind::kUpdateBefore, RowKind::kUpdateAfter});
  }
  kinds.resize(net.num_rows(), RowKind::kInsert);
  std::vector<int32_t> order = std::move(deletions);
  order.insert(order.end(), updates.begin(), updates.end());
  order.insert(order.end(), inserts.begin(), inserts.end());
  return ChangeBatch(TakeRows(net.rows(), order), std::move(kinds));
}

// After a lookup join, an update is a run of -U and then a run of +U.
int64_t EndOfUpdate(const ChangeBatch& batch, int64_t end) {
  const auto is = [&](int64_t row, RowKind kind) {
    return row < batch.num_rows() && batch.kind(row) == kind;
  };
  if (is(end - 1, RowKind::kUpdateBefore)) {
    while (is(end, RowKind::kUpdateBefore)) ++end;
  } else if (!is(end - 1, RowKind::kUpdateAfter) ||
             !Contains(batch.kinds(), RowKind::kUpdateBefore)) {
    return end;
  }
  while (is(end, RowKind::kUpdateAfter)) ++end;
  return end;
}

BadRows BadRowsOf(const StreamProperties& input, const JobContext& context) {
  return BadRows(context, input.change_mode == ChangeMode::kUpsert ? input.key : Names());
}

ChangeEvaluator ForChanges(Evaluator evaluate, const Expression& formula,
                           const StreamProperties& input) {
  const bool skips_retractions =
      !RetractionsHold(input, ColumnsOf(formula)) && CanFail(formula, input.schema);
  return [evaluate = std::move(evaluate), skips_retractions](const ChangeBatch& batch) {
    if (!skips_retractions || batch.inserts_only()) return evaluate(*batch.rows());
    std::vector<int32_t> additions;
    std::vector<int32_t> answers(batch.num_rows(), kNoRow);
    for (int32_t row = 0; row < batch.num_rows(); ++row) {
      if (IsRetraction(batch.kind(row))) continue;
      answers[row] = static_cast<int32_t>(additions.size());
      additions.push_back(row);
    }
    const ArrayPtr values = evaluate(*TakeRows(batch.rows(), additions));
    const auto schema = arrow::schema({arrow::field("", values->type())});
    return TakeRows(arrow::RecordBatch::Make(schema, values->length(), {values}), answers)
        ->column(0);
  };
}

}  // namespace tailrace
