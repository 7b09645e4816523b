#include "maxcompute/write/upsert_records.h"

#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include "core/arrow_bridge.h"

namespace tailrace::maxcompute {

std::vector<Column> WithUpsertColumns(std::vector<Column> columns) {
  for (const auto& [name, type] : {std::pair("__version", "bigint"),
                                   {"__app_version", "bigint"},
                                   {"__operation", "tinyint"},
                                   {"__key_cols", "array<bigint>"},
                                   {"__value_cols", "array<bigint>"}}) {
    columns.push_back({name, StoredType::Parse(type)});
  }
  return columns;
}

void AddUpsertValues(const ChangeBatch& changes, const std::vector<int64_t>& column_ids,
                     arrow::ArrayVector& arrays) {
  arrow::Int8Builder operations;
  const auto ids = std::make_shared<arrow::Int64Builder>();
  arrow::ListBuilder updated(arrow::default_memory_pool(), ids);
  const int64_t rows = changes.num_rows();
  for (int64_t row = 0; row < rows; ++row) {
    const bool deletes = IsRetraction(changes.kind(row));
    Check(operations.Append(deletes ? 'D' : 'U'));
    Check(updated.Append());
    for (size_t i = 0; i < column_ids.size() && !deletes; ++i) {
      if (arrays[i]->IsValid(row)) Check(ids->Append(column_ids[i]));
    }
  }
  const ArrayPtr no_version = Unwrap(arrow::MakeArrayOfNull(arrow::int64(), rows));
  const ArrayPtr no_columns = Unwrap(arrow::MakeArrayOfNull(updated.type(), rows));
  arrays.insert(arrays.end(), {no_version, no_version, Unwrap(operations.Finish()), no_columns,
                               Unwrap(updated.Finish())});
}

}  // namespace tailrace::maxcompute
