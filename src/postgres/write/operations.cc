#include "postgres/write/operations.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <map>

#include "connector/merge.h"
#include "core/arrow_bridge.h"

namespace tailrace::postgres {
namespace {

using Action = Operation::Action;
using OnNull = TargetColumn::OnNull;

MergeRules RulesOf(const Target& target) {
  const WriteOptions& options = target.options;
  const bool keeps_first = options.on_conflict == ConflictAction::kIgnore;
  return {.merges = options.merges && !options.check && !options.has_conflict_sql() &&
                    options.null_updates == NullUpdates::kStore,
          .keeps_first = keeps_first,
          .replaces_whole_row =
              !keeps_first && target.rows_are_independent &&
              (target.absent.empty() || options.on_conflict == ConflictAction::kReplace),
          .keys_are_independent = target.keys_have_one_spelling && target.rows_are_independent};
}

/// Writers that lock rows in one order do not deadlock, and an index is quickest to fill in its
/// own.
RecordBatchPtr InKeyOrder(const Target& target, const RecordBatchPtr& rows) {
  if (!target.keys_have_one_spelling || !target.rows_are_independent || rows->num_rows() < 2)
    return rows;
  return TakeRows(rows, SortedPositions(*rows, target.key));
}

RecordBatchPtr WithOnlyKeys(const Target& target, const arrow::RecordBatch& rows) {
  arrow::ArrayVector columns = rows.columns();
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!target.columns[i].is_key)
      columns[i] = Unwrap(arrow::MakeArrayOfNull(columns[i]->type(), rows.num_rows()));
  }
  return arrow::RecordBatch::Make(rows.schema(), rows.num_rows(), std::move(columns));
}

/// The rows by which of their columns are NULL and to be left out.
std::map<std::vector<bool>, std::vector<int32_t>> GroupByOmissions(const Target& target,
                                                                   const Operation& operation) {
  const arrow::ArrayVector& values = operation.rows->columns();
  std::vector<size_t> optional;
  for (size_t i = 0; i < values.size() && operation.action == Action::kAdd; ++i) {
    const OnNull on_null = target.columns[i].on_null;
    if ((on_null == OnNull::kKeep || on_null == OnNull::kDefault) && values[i]->null_count() > 0)
      optional.push_back(i);
  }
  std::map<std::vector<bool>, std::vector<int32_t>> groups;
  std::vector<bool> omitted(values.size());
  std::vector<int32_t>* group = nullptr;
  for (int32_t row = 0, end = static_cast<int32_t>(operation.rows->num_rows()); row < end; ++row) {
    for (const size_t i : optional) omitted[i] = values[i]->IsNull(row);
    if (group == nullptr || !optional.empty()) group = &groups[omitted];
    group->push_back(row);
  }
  return groups;
}

void AddWithinCaps(Operation operation, const BatchCaps& caps, std::vector<Operation>& operations) {
  const RecordBatchPtr rows = operation.rows;
  int64_t step = std::min(rows->num_rows(), caps.rows.value_or(rows->num_rows()));
  if (step == rows->num_rows() && caps.bytes && ReferencedBytes(*rows) > *caps.bytes)
    step = (step + 1) / 2;
  if (step == rows->num_rows()) {
    operations.push_back(std::move(operation));
    return;
  }
  for (int64_t first = 0; first < rows->num_rows(); first += step) {
    operation.rows = rows->Slice(first, step);
    AddWithinCaps(operation, caps, operations);
  }
}

}  // namespace

std::vector<Operation> MergeIntoOperations(const Target& target, const ChangeBatch& changes) {
  const std::string& table = target.table.root().name;
  if (target.key.empty()) return {{Action::kAdd, table, changes.rows()}};
  std::vector<Operation> operations;
  const auto add = [&](Action action, const std::vector<int32_t>& positions) {
    if (positions.empty()) return;
    const RecordBatchPtr rows = InKeyOrder(target, TakeRows(changes.rows(), positions));
    operations.push_back(
        {action, table, action == Action::kClear ? WithOnlyKeys(target, *rows) : rows});
  };
  for (const Round& round : MergeChanges(changes, target.key, RulesOf(target))) {
    add(target.options.deletes == DeleteStrategy::kClearColumns ? Action::kClear : Action::kDelete,
        round.retractions);
    add(Action::kAdd, round.additions);
  }
  return operations;
}

std::vector<Operation> SplitIntoStatements(const Target& target, const Operation& operation) {
  const bool replaces =
      operation.action == Action::kAdd && target.options.on_conflict == ConflictAction::kReplace;
  std::vector<Operation> operations;
  for (const auto& [omitted, rows] : GroupByOmissions(target, operation)) {
    Operation group{operation.action,
                    operation.table,
                    TakeRows(operation.rows, rows),
                    {},
                    replaces ? target.absent : Names()};
    for (size_t i = 0; i < omitted.size(); ++i) {
      const TargetColumn& column = target.columns[i];
      if (!omitted[i]) group.inserted.push_back(column.stored.name);
      const bool is_kept = omitted[i] && column.on_null == OnNull::kKeep;
      if (!column.is_key && column.is_updatable && !is_kept)
        group.updated.push_back(column.stored.name);
    }
    if (group.inserted.empty()) group.inserted = {target.columns.front().stored.name};
    AddWithinCaps(std::move(group), target.options.caps, operations);
  }
  return operations;
}

}  // namespace tailrace::postgres
