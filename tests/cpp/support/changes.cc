#include "support/changes.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <ostream>

#include "core/arrow_bridge.h"

namespace tailrace::test {
namespace {

Change ToChange(RowKind kind, const Value& id, const Value& value) {
  return {kind, std::get<int64_t>(id),
          value.is_null() ? std::nullopt : std::optional(std::get<int64_t>(value))};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Change& change) {
  return out << ToString(change.kind) << '(' << change.id << ", "
             << (change.value ? std::to_string(*change.value) : "NULL") << ')';
}

Schema IdAndValue() { return {{"id", DataType::Int64()}, {"value", DataType::Int64()}}; }

Changes Inserts(int64_t first, int64_t count) {
  Changes changes;
  for (int64_t id = first; id < first + count; ++id) changes.push_back({kInsert, id, id});
  return changes;
}

Changes Sorted(Changes changes) {
  std::ranges::sort(changes);
  return changes;
}

void Append(Changes& changes, const Changes& more) {
  changes.insert(changes.end(), more.begin(), more.end());
}

bool Apply(const Change& change, bool by_key, Changes& live) {
  const bool retracts = IsRetraction(change.kind);
  const auto old = std::ranges::find_if(live, [&](const Change& row) {
    return row.id == change.id && (by_key || (retracts && row.value == change.value));
  });
  const bool found = old != live.end();
  if (found) live.erase(old);
  if (!retracts) live.push_back({kInsert, change.id, change.value});
  return found || !retracts;
}

ChangeBatch ToBatch(const Changes& changes, const Schema& columns) {
  arrow::ArrayVector arrays;
  for (const Field& column : columns) {
    arrow::Int64Builder values;
    for (const Change& change : changes) {
      const std::optional<int64_t> value = column.name == "id" ? change.id : change.value;
      Check(value ? values.Append(*value) : values.AppendNull());
    }
    arrays.push_back(Unwrap(values.Finish()));
  }
  std::vector<RowKind> kinds;
  for (const Change& change : changes) kinds.push_back(change.kind);
  return ChangeBatch(arrow::RecordBatch::Make(ToArrow(columns), std::ssize(changes), arrays),
                     kinds);
}

Changes ChangesOf(const ChangeBatch& batch) {
  const arrow::ArrayVector& columns = batch.rows()->columns();
  Changes changes;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    changes.push_back(
        ToChange(batch.kind(row), ValueAt(*columns.front(), row), ValueAt(*columns.back(), row)));
  }
  return changes;
}

Changes ChangesOf(const Batch& batch) {
  const std::vector<Value> ids = batch.Column(0);
  const std::vector<Value> values = batch.Column(batch.num_columns() - 1);
  Changes changes;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    changes.push_back(ToChange(batch.kind(row), ids[row], values[row]));
  }
  return changes;
}

std::vector<Value> ColumnOf(const ChangeBatch& batch, int column) {
  std::vector<Value> values;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    values.push_back(ValueAt(*batch.rows()->column(column), row));
  }
  return values;
}

ChangeBatch FirstColumnOf(const ChangeBatch& batch) {
  return ChangeBatch(Unwrap(batch.rows()->SelectColumns({0})), batch.kinds());
}

int64_t ArrowBytesInUse() { return Pool()->bytes_allocated(); }

Names LinesOf(const ChangeBatch& batch) {
  Names lines;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    Names values;
    for (const auto& column : batch.rows()->columns()) {
      values.push_back(ToString(ValueAt(*column, row)));
    }
    lines.push_back(Join(values));
  }
  return lines;
}

std::string FlawOf(const ChangeBatch& batch) { return batch.rows()->ValidateFull().message(); }

}  // namespace tailrace::test
