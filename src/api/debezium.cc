#include "tailrace/debezium.h"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <chrono>
#include <iterator>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/text.h"
#include "files/format/nested_spelling.h"

namespace tailrace {
namespace {

using OldRow = std::multimap<std::string, std::string>::node_type;

std::shared_ptr<arrow::RecordBatch> RowsOf(const Batch& batch) {
  ArrowArray array;
  ArrowSchema schema;
  batch.ExportTo(&array, &schema);
  return Unwrap(arrow::ImportRecordBatch(&array, &schema));
}

/// Some columns of a batch, as a JSON object for each row.
class Objects {
 public:
  Objects(const arrow::RecordBatch& rows, const Names& names) {
    std::vector<int> positions;
    for (const std::string& name : names) {
      positions.push_back(rows.schema()->GetFieldIndex(name));
      if (positions.back() < 0) Fail(ErrorKind::kSchema, "The batch has no column '{}'.", name);
    }
    columns_ = Unwrap(Unwrap(rows.SelectColumns(positions))->ToStructArray());
    spell_ = files::JsonSpellerOf(*columns_, files::Spelling::kIso, /*writes_nulls=*/true);
  }

  void Append(int64_t row, std::string& json) const { spell_(row, json); }

  std::string At(int64_t row) const {
    std::string json;
    Append(row, json);
    return json;
  }

 private:
  ArrayPtr columns_;
  files::Speller spell_;
};

/// Null if the batch lacks it, or the table has a real column of that name.
std::shared_ptr<arrow::Int64Array> MetadataColumn(const arrow::RecordBatch& rows, const Names& real,
                                                  const std::string& name) {
  const ArrayPtr column = Contains(real, name) ? nullptr : rows.GetColumnByName(name);
  if (!column || column->type_id() != arrow::Type::INT64) return nullptr;
  return std::static_pointer_cast<arrow::Int64Array>(column);
}

char OperationOf(RowKind kind, bool is_snapshot) {
  if (kind == RowKind::kInsert) return is_snapshot ? 'r' : 'c';
  return kind == RowKind::kDelete ? 'd' : 'u';
}

}  // namespace

DebeziumEncoder::DebeziumEncoder(TableDescription table, ChangeMode mode)
    : table_(std::move(table)), mode_(mode) {
  files::AppendJsonString(source_ += R"("connector":)", AsciiLower(table_.server));
  files::AppendJsonString(source_ += R"(,"db":)", table_.database);
  files::AppendJsonString(source_ += R"(,"schema":)", table_.schema);
  files::AppendJsonString(source_ += R"(,"table":)", table_.name);
}

std::string DebeziumEncoder::Encode(const Batch& batch, bool is_snapshot) {
  const auto imported = RowsOf(batch);
  const arrow::RecordBatch& rows = *imported;
  Names names;
  for (const ColumnDescription& column : table_.columns) names.push_back(column.name);
  const Objects whole(rows, names);
  const Objects keys(rows, table_.primary_key);
  const auto positions = MetadataColumn(rows, names, "hg_binlog_lsn");
  const auto times = MetadataColumn(rows, names, "hg_binlog_timestamp_us");
  const int64_t now_ms =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);

  std::string lines;
  const auto out = std::back_inserter(lines);
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const RowKind kind = batch.kind(row);
    if (kind == RowKind::kUpdateBefore) {
      old_rows_.emplace(keys.At(row), whole.At(row));
      continue;
    }
    lines += R"({"before":)";
    if (kind == RowKind::kDelete) {
      (mode_ == ChangeMode::kUpsert ? keys : whole).Append(row, lines);
      lines += R"(,"after":null)";
    } else {
      const bool may_have_old = kind == RowKind::kUpdateAfter && !old_rows_.empty();
      const auto old = may_have_old ? old_rows_.extract(keys.At(row)) : OldRow();
      lines += old ? old.mapped() : "null";
      whole.Append(row, lines += R"(,"after":)");
    }
    const char operation = OperationOf(kind, is_snapshot);
    fmt::format_to(out, R"(,"source":{{{},"snapshot":"{}")", source_, operation == 'r');
    if (positions) fmt::format_to(out, R"(,"lsn":{})", positions->Value(row));
    if (times) fmt::format_to(out, R"(,"ts_ms":{})", times->Value(row) / 1000);
    fmt::format_to(out, "}},\"op\":\"{}\",\"ts_ms\":{}}}\n", operation, now_ms);
  }
  return lines;
}

}  // namespace tailrace
