#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <array>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "files/format/conform.h"
#include "files/format/format.h"

namespace tailrace::files {
namespace {

std::shared_ptr<parquet::WriterProperties> PagePropertiesOf(const ParquetOptions& options) {
  using enum arrow::Compression::type;
  // What Parquet calls LZ4 is Hadoop's framing of it.
  constexpr std::array kCodecs{UNCOMPRESSED, SNAPPY, GZIP, BROTLI, ZSTD, LZ4_HADOOP, LZ4};
  parquet::WriterProperties::Builder properties;
  properties.memory_pool(Pool())
      ->compression(kCodecs.at(static_cast<size_t>(options.codec)))
      ->data_pagesize(options.page_bytes)
      ->dictionary_pagesize_limit(options.dictionary_bytes)
      ->max_row_group_length(INT64_MAX)
      ->enable_page_checksum();
  if (!options.uses_dictionaries) properties.disable_dictionary();
  if (options.uses_v2_pages) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
  return properties.build();
}

DataType AsWritten(const DataType& type, const ParquetOptions& options) {
  using enum DataType::Id;
  Schema children = type.children();
  for (Field& child : children) child.type = AsWritten(child.type, options);
  const int digits = options.timestamp_digits.value_or(type.precision());
  switch (type.id()) {
    case kTimestamp:
      if (!options.writes_int96 || options.int96_is_wall_clock) return DataType::Timestamp(digits);
      [[fallthrough]];
    case kTimestampLtz:
      return DataType::TimestampLtz(digits);
    case kList:
      return DataType::List(children[0].type);
    case kMap:
      return DataType::Map(children[0].type, children[1].type);
    case kStruct:
      return DataType::Struct(children);
    default:
      return type;
  }
}

class ParquetEncoder final : public Encoder {
 public:
  explicit ParquetEncoder(Encoding encoding) : encoding_(std::move(encoding)) {
    const ParquetOptions& options = encoding_.options.parquet;
    for (Field& column : encoding_.columns) column.type = AsWritten(column.type, options);
    parquet::ArrowWriterProperties::Builder columns;
    if (options.writes_int96) columns.enable_deprecated_int96_timestamps();
    writer_ =
        Unwrap(parquet::arrow::FileWriter::Open(*ToArrow(encoding_.columns), Pool(), encoding_.file,
                                                PagePropertiesOf(options), columns.build()));
  }

  void Write(const std::vector<RecordBatchPtr>& batches) override {
    arrow::ChunkedArrayVector columns;
    for (const Field& column : encoding_.columns) {
      arrow::ArrayVector parts;
      for (const RecordBatchPtr& batch : batches) {
        parts.push_back(Written(batch->column(static_cast<int>(columns.size())), column));
      }
      columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(parts)));
    }
    const auto rows = arrow::Table::Make(writer_->schema(), std::move(columns));
    Check(writer_->WriteTable(*rows, rows->num_rows()));
  }

  void Finish() override { Check(writer_->Close()); }

 private:
  ArrayPtr Written(const ArrayPtr& values, const Field& column) const {
    if (values->type()->Equals(ToArrow(column.type))) return values;
    try {
      return Conform(values, column.type, encoding_.zone);
    } catch (const Error& error) {
      Fail(error.kind(), "the column '{}' does not fit the options for timestamps: {}.",
           column.name, error.what());
    }
  }

  Encoding encoding_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace

std::unique_ptr<Encoder> EncodeParquet(Encoding encoding) {
  return std::make_unique<ParquetEncoder>(std::move(encoding));
}

}  // namespace tailrace::files
