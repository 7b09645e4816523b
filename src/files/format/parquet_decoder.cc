#include <arrow/array.h>
#include <arrow/array/builder_base.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/statistics.h>

#include <deque>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "files/format/bounds.h"
#include "files/format/conform.h"
#include "files/format/format.h"
#include "memory/arrow_import.h"

namespace tailrace::files {
namespace {

using parquet::arrow::FileReader;
using parquet::arrow::SchemaField;

/// Arrow calls a damaged file an I/O error.
void CheckRead(const arrow::Status& status) {
  if (status.IsIOError()) Fail(ErrorKind::kData, "{}", status.message());
  Check(status);
}

bool HasNanoseconds(const Field& field) {
  return (FamilyOf(field.type) == TypeFamily::kTimestamp && field.type.precision() > 6) ||
         std::ranges::any_of(field.type.children(), HasNanoseconds);
}

std::unique_ptr<FileReader> Open(const std::string& path, const Schema& wanted) {
  parquet::ReaderProperties pages(Pool());
  pages.enable_buffered_stream();  // Or a whole row group would be in memory.
  pages.set_buffer_size(64 << 10);
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties columns(/*use_threads=*/false);
  columns.set_pre_buffer(false);
  // Nanoseconds reach only from 1677 to 2262.
  columns.set_coerce_int96_timestamp_unit(
      std::ranges::any_of(wanted, HasNanoseconds) ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO);
  parquet::arrow::FileReaderBuilder builder;
  const arrow::Status opened =
      builder.Open(Unwrap(arrow::io::ReadableFile::Open(path, Pool())), pages);
  if (!opened.ok()) {
    Fail(ErrorKind::kData, "{} To pass over other files in a folder, set path_regex_pattern.",
         opened.message());
  }
  return Unwrap(builder.memory_pool(Pool())->properties(columns)->Build());
}

void CollectLeaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) CollectLeaves(child, leaves);
}

class ParquetDecoder final : public Decoder {
 public:
  explicit ParquetDecoder(Decoding decoding)
      : decoding_(std::move(decoding)),
        file_(Open(decoding_.path, decoding_.wanted)),
        metadata_(file_->parquet_reader()->metadata()),
        position_(decoding_.position) {
    for (const Field& column : decoding_.wanted) Find(column);
    ChooseGroups();
  }

  RecordBatchPtr Next() override {
    while (ready_.empty()) {
      if (!batches_ && !OpenNextGroup()) return nullptr;
      ReadBatch();
    }
    const RecordBatchPtr rows = std::move(ready_.front());
    ready_.pop_front();
    position_ += rows->num_rows();
    arrow::ArrayVector columns;
    for (const Field& column : decoding_.wanted) columns.push_back(Conformed(*rows, column));
    return arrow::RecordBatch::Make(ToArrow(decoding_.wanted), rows->num_rows(), columns);
  }

  /// The number of the next row in the file.
  int64_t position() const override { return position_; }

 private:
  struct Group {
    int index;
    int64_t first_row;
  };

  const SchemaField* FieldNamed(const std::string& name) const {
    const auto& fields = file_->manifest().schema_fields;
    const auto is_it = [&](const SchemaField& one) { return one.field->name() == name; };
    if (std::ranges::count_if(fields, is_it) > 1) {
      Fail(ErrorKind::kSchema, "it has two columns named '{}'.", name);
    }
    const auto found = std::ranges::find_if(fields, is_it);
    return found == fields.end() ? nullptr : &*found;
  }

  void Find(const Field& column) {
    const SchemaField* const field = FieldNamed(column.name);
    if (field == nullptr) {
      if (!decoding_.options.parquet.needs_all_columns) return;
      Names names;
      for (const auto& one : file_->manifest().schema_fields) names.push_back(one.field->name());
      Fail(ErrorKind::kSchema,
           "it has no column '{}'.{} To read it as NULL, set 'parquet.fail-on-missing-column' to "
           "false.",
           column.name, SuggestNearest(column.name, names));
    }
    found_.push_back(memory::ImportSchema(arrow::Schema({field->field}), {}).front());
    if (!CanConform(found_.back().type, column.type)) {
      Fail(ErrorKind::kSchema, "its column '{}' is {}, and cannot be read as {}.", column.name,
           found_.back().type.ToString(), column.type.ToString());
    }
    const size_t before = leaves_.size();
    CollectLeaves(*field, leaves_);
    const bool has_int96 = std::ranges::any_of(std::span(leaves_).subspan(before), [&](int leaf) {
      return metadata_->schema()->Column(leaf)->physical_type() == parquet::Type::INT96;
    });
    if (has_int96) int96_columns_.push_back(column.name);
  }

  void ChooseGroups() {
    int64_t first_row = 0;
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto group = metadata_->RowGroup(i);
      const int64_t start =
          group->num_columns() > 0 ? group->ColumnChunk(0)->data_page_offset() : 0;
      if (std::max<int64_t>(start, 0) >= decoding_.begin && start < decoding_.end &&
          first_row + group->num_rows() > std::max(position_, first_row)) {
        groups_.push_back({i, first_row});
      }
      first_row += group->num_rows();
    }
    for (const Expression& filter : decoding_.filters) DropGroupsThatFail(filter);
  }

  void DropGroupsThatFail(const Expression& filter) {
    const Names names = ColumnsOf(filter);
    if (names.size() != 1 || !Contains(NamesOf(found_), names[0]) || groups_.empty()) return;
    const DataType& type = FieldOf(decoding_.wanted, names[0]).type;
    const SchemaField& field = *FieldNamed(names[0]);
    const auto condition = ConditionOnBounds(filter);
    // The bounds of floats leave NaN out.
    if (!condition || !field.is_leaf() || !field.field->type()->Equals(ToArrow(type)) ||
        FamilyOf(type) == TypeFamily::kFloat || Contains(int96_columns_, names[0])) {
      return;
    }
    const Schema bounds{{"least", type.Nullable()}, {"most", type.Nullable()}};
    const ArrayPtr passes = CompileCondition(*condition, bounds)(*BoundsOf(field, bounds));
    std::deque<Group> kept;
    for (int64_t i = 0; i < passes->length(); ++i) {
      if (passes->IsNull(i) || static_cast<const arrow::BooleanArray&>(*passes).Value(i)) {
        kept.push_back(groups_[i]);
      }
    }
    groups_ = std::move(kept);
  }

  /// A row for each group, which is NULL where the file does not say.
  RecordBatchPtr BoundsOf(const SchemaField& field, const Schema& bounds) const {
    const auto& type = field.field->type();
    const auto lows = Unwrap(arrow::MakeBuilder(type, Pool()));
    const auto highs = Unwrap(arrow::MakeBuilder(type, Pool()));
    for (const Group& group : groups_) {
      const auto known =
          metadata_->RowGroup(group.index)->ColumnChunk(field.column_index)->statistics();
      std::shared_ptr<arrow::Scalar> least;
      std::shared_ptr<arrow::Scalar> most;
      const bool has_bounds = known && known->HasMinMax() &&
                              parquet::arrow::StatisticsAsScalars(*known, &least, &most).ok() &&
                              least->type->Equals(type);
      Check(has_bounds ? lows->AppendScalar(*least) : lows->AppendNull());
      Check(has_bounds ? highs->AppendScalar(*most) : highs->AppendNull());
    }
    return arrow::RecordBatch::Make(ToArrow(bounds), std::ssize(groups_),
                                    {Unwrap(lows->Finish()), Unwrap(highs->Finish())});
  }

  bool OpenNextGroup() {
    constexpr int64_t kBytesPerBatch = 2 << 20;
    constexpr int64_t kMostRows = 1 << 15;
    if (groups_.empty()) return false;
    const Group group = groups_.front();
    groups_.pop_front();
    position_ = std::max(position_, group.first_row);
    rows_to_skip_ = position_ - group.first_row;

    const auto sizes = metadata_->RowGroup(group.index);
    int64_t bytes = 0;
    for (const int leaf : leaves_) bytes += sizes->ColumnChunk(leaf)->total_uncompressed_size();
    const int64_t row_bytes = std::max<int64_t>(bytes / sizes->num_rows(), 1);
    file_->set_batch_size(std::clamp<int64_t>(kBytesPerBatch / row_bytes, 1, kMostRows));
    auto batches = file_->GetRecordBatchReader({group.index}, leaves_);
    CheckRead(batches.status());
    batches_ = std::move(batches).ValueUnsafe();
    return true;
  }

  void ReadBatch() {
    RecordBatchPtr rows;
    CheckRead(batches_->ReadNext(&rows));
    if (!rows) {
      batches_.reset();
      return;
    }
    const int64_t skipped = std::min(rows_to_skip_, rows->num_rows());
    rows_to_skip_ -= skipped;
    rows = rows->Slice(skipped);
    if (found_.empty()) {
      ready_.push_back(rows);
      return;
    }
    for (const ChangeBatch& batch : memory::ImportRows(rows, found_))
      ready_.push_back(batch.rows());
  }

  ArrayPtr Conformed(const arrow::RecordBatch& rows, const Field& column) const {
    ArrayPtr values = rows.GetColumnByName(column.name);
    if (!values) values = std::make_shared<arrow::NullArray>(rows.num_rows());
    const bool is_int96 = Contains(int96_columns_, column.name);
    const bool is_utc = is_int96 && decoding_.options.parquet.int96_is_wall_clock;
    try {
      return Conform(values, column.type, is_utc ? TimeZone() : decoding_.zone, is_int96);
    } catch (const Error& error) {
      Fail(error.kind(), "its column '{}' does not fit {}: {}. Declare it {}.", column.name,
           column.type.ToString(), error.what(), FieldOf(found_, column.name).type.ToString());
    }
  }

  Decoding decoding_;
  std::unique_ptr<FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  /// The wanted columns that the file has, with its own types.
  Schema found_;
  std::vector<int> leaves_;
  Names int96_columns_;
  std::deque<Group> groups_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::deque<RecordBatchPtr> ready_;
  int64_t position_;
  int64_t rows_to_skip_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> DecodeParquet(Decoding decoding) {
  return std::make_unique<ParquetDecoder>(std::move(decoding));
}

Schema ParquetSchemaOf(const std::string& path) {
  std::shared_ptr<arrow::Schema> schema;
  CheckRead(Open(path, {})->GetSchema(&schema));
  return memory::ImportSchema(*schema, {});
}

}  // namespace tailrace::files
