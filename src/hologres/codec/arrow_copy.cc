// Binary COPY in which each row has one field, and that field is a whole Arrow IPC stream.

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "core/fail.h"
#include "hologres/codec/copy_decoder.h"
#include "hologres/codec/lz4.h"
#include "hologres/codec/value_decoder.h"

namespace tailrace::hologres {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;

/// True if `sent` is one of the ways in which engines send a column of type `wanted`.
bool IsFormOf(const arrow::DataType& sent, const arrow::DataType& wanted) {
  if (sent.id() == arrow::Type::LIST && wanted.id() == sent.id()) {
    return IsFormOf(*sent.field(0)->type(), *wanted.field(0)->type());
  }
  if (sent.id() == arrow::Type::DECIMAL128) {
    // Arrow validates a decimal's precision, but takes its scale on trust.
    const int scale = static_cast<const arrow::DecimalType&>(sent).scale();
    if (scale < 0 || scale > DataType::kMaxDecimalPrecision) return false;
  }
  return sent.id() == wanted.id() ||
         (sent.id() == arrow::Type::UINT8 && wanted.id() == arrow::Type::BOOL);
}

template <typename T>
T Undamaged(arrow::Result<T> result) {
  if (!result.ok()) FailMalformed("damaged Arrow data: " + result.status().message());
  return std::move(result).ValueUnsafe();
}

class ArrowCopyDecoder final : public CopyDecoder {
 public:
  ArrowCopyDecoder(std::string table, const std::vector<postgres::WireColumn>& columns,
                   bool compressed)
      : table_(std::move(table)), compressed_(compressed) {
    Schema schema;
    for (const auto& column : columns) schema.push_back(column.declared);
    schema_ = ToArrow(schema);
  }

  void Feed(std::string_view bytes) override {
    // A message usually holds whole rows, and then needs no gathering.
    if (pending_.empty()) {
      pending_ = bytes.substr(Consume(bytes));
    } else {
      pending_.erase(0, Consume(pending_.append(bytes)));
    }
  }

  std::vector<ChangeBatch> Take() override { return std::exchange(batches_, {}); }
  bool is_at_boundary() const override { return pending_.empty(); }

 private:
  /// Gives how many of the bytes were whole parts.
  size_t Consume(std::string_view bytes) {
    size_t consumed = 0;
    while (const size_t size = ConsumePart(bytes.substr(consumed))) consumed += size;
    return consumed;
  }

  size_t ConsumePart(std::string_view bytes) {
    constexpr size_t kFileHeader = 19;
    constexpr size_t kRowHeader = 6;
    const auto size_at = [&](size_t end) {
      return end + LoadBigEndian<uint32_t>(bytes.data() + end - 4);
    };
    if (!has_begun_) {
      if (bytes.size() < kFileHeader || bytes.size() < size_at(kFileHeader)) return 0;
      if (!bytes.starts_with("PGCOPY\n")) FailMalformed("a COPY without its signature");
      has_begun_ = true;
      return size_at(kFileHeader);
    }
    if (bytes.starts_with("\377\377")) return 2;  // The trailer.
    if (bytes.size() < kRowHeader) return 0;
    if (LoadBigEndian<int16_t>(bytes.data()) != 1)
      FailMalformed("an Arrow COPY row of several fields");
    const size_t size = size_at(kRowHeader);
    if (bytes.size() < size) return 0;
    ReadStream(bytes.substr(kRowHeader, size - kRowHeader));
    return size;
  }

  void ReadStream(std::string_view payload) {
    const std::shared_ptr<arrow::Buffer> bytes =
        compressed_ ? UnpackLz4(payload)
                    : Unwrap(arrow::Buffer(payload).CopySlice(0, std::ssize(payload)));
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    const auto input = std::make_shared<arrow::io::BufferReader>(bytes);
    const auto reader = Undamaged(arrow::ipc::RecordBatchStreamReader::Open(input, options));
    // Arrow would take the end of the bytes for the end of the stream.
    if (Unwrap(input->Tell()) == bytes->size())
      FailMalformed("Arrow data that ends after its schema");
    while (const auto sent = Undamaged(reader->Next())) {
      if (sent->num_rows() > 0) batches_.emplace_back(ToInferredTypes(*sent));
    }
  }

  std::shared_ptr<arrow::RecordBatch> ToInferredTypes(const arrow::RecordBatch& sent) const {
    if (sent.num_columns() != schema_->num_fields()) FailMalformed("Arrow data with other columns");
    arrow::ArrayDataVector columns;
    arrow::FieldVector fields;
    for (int i = 0; i < sent.num_columns(); ++i) {
      const auto& column = columns.emplace_back(sent.column_data(i)->Copy());
      // An instant comes labelled as a date, although it has a time of day.
      if (column->type->id() == arrow::Type::DATE64)
        column->type = ToArrow(DataType::TimestampLtz(3));
      if (!IsFormOf(*column->type, *schema_->field(i)->type()) ||
          column->length != sent.num_rows()) {
        FailMalformed(fmt::format("the column '{}' as {}", schema_->field(i)->name(),
                                  column->type->ToString()));
      }
      fields.push_back(schema_->field(i)->WithType(column->type));
    }
    ValidateValues(*arrow::RecordBatch::Make(arrow::schema(fields), sent.num_rows(), columns),
                   table_);
    for (int i = 0; i < sent.num_columns(); ++i) {
      const ArrowType& wanted = schema_->field(i)->type();
      if (!columns[i]->type->Equals(wanted))
        columns[i] = Unwrap(arrow::compute::Cast(columns[i], wanted)).array();
    }
    return arrow::RecordBatch::Make(schema_, sent.num_rows(), std::move(columns));
  }

  std::string table_;
  bool compressed_;
  std::shared_ptr<arrow::Schema> schema_;
  bool has_begun_ = false;
  std::string pending_;
  std::vector<ChangeBatch> batches_;
};

}  // namespace

std::unique_ptr<CopyDecoder> MakeArrowCopyDecoder(std::string table,
                                                  const std::vector<postgres::WireColumn>& columns,
                                                  bool compressed) {
  return std::make_unique<ArrowCopyDecoder>(std::move(table), columns, compressed);
}

}  // namespace tailrace::hologres
