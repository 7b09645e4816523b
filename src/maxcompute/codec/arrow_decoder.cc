#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "maxcompute/codec/body_decoder.h"
#include "maxcompute/codec/wire.h"

namespace tailrace::maxcompute {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;

/// The type as which `Convert` can take what was `sent` for `inferred`, or null. Text becomes bytes
/// and a map becomes pairs, so that validation leaves UTF-8 and NULL keys to `Convert`.
ArrowType WireTypeOf(const ArrowType& sent, const DataType& inferred) {
  const TypeFamily family = FamilyOf(inferred);
  if (family == TypeFamily::kText || family == TypeFamily::kBinary) {
    return arrow::is_binary_like(sent->id()) ? arrow::binary() : nullptr;
  }
  if (sent->id() == arrow::Type::DECIMAL128) {
    const int scale = static_cast<const arrow::DecimalType&>(*sent).scale();
    const bool fits = scale >= 0 && scale <= DataType::kMaxDecimalPrecision;
    return fits && inferred.id() == DataType::Id::kDecimal ? sent : nullptr;
  }
  if (sent->id() != ToArrow(inferred)->id()) return nullptr;
  if (family != TypeFamily::kNested) return sent;

  const bool is_map = inferred.id() == DataType::Id::kMap;
  arrow::FieldVector fields = is_map ? sent->field(0)->type()->fields() : sent->fields();
  if (fields.size() != inferred.children().size()) return nullptr;
  for (size_t i = 0; i < fields.size(); ++i) {
    const ArrowType child = WireTypeOf(fields[i]->type(), inferred.children()[i].type);
    if (!child) return nullptr;
    fields[i] = arrow::field(fields[i]->name(), child);
  }
  if (inferred.id() == DataType::Id::kList) return arrow::list(fields[0]);
  return is_map ? arrow::list(arrow::struct_(fields)) : arrow::struct_(fields);
}

std::shared_ptr<arrow::ArrayData> Relabel(const arrow::ArrayData& array, const ArrowType& type) {
  auto copy = array.Copy();
  copy->type = type;
  for (int i = 0; i < type->num_fields(); ++i) {
    copy->child_data[i] = Relabel(*array.child_data[i], type->field(i)->type());
  }
  return copy;
}

arrow::ipc::IpcReadOptions ReadOptions() {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
  return options;
}

class ArrowDecoder final : public BodyDecoder {
 public:
  ArrowDecoder(std::vector<Column> columns, int64_t skipped_rows)
      : columns_(std::move(columns)), rows_to_skip_(skipped_rows) {}

  WireRows Decode(ByteBuffer& received, bool is_all) override {
    has_backlog_ = true;
    while (listener_->num_record_batches() == 0) {
      // One part at a time, so that no more than a batch is ever decompressed.
      const auto size = static_cast<size_t>(stream_.next_required_size());
      if (size > kMaxRecordBytes)
        Fail(ErrorKind::kData,
             "A batch has over 256 MB. Read fewer columns, or without use_arrow.");
      if (size == 0 || size > received.size() - consumed_) {
        received.DropFront(std::exchange(consumed_, 0));
        has_backlog_ = false;
        if (is_all) CheckEnd(received, size);
        return {};
      }
      const arrow::Buffer part(received.view().substr(consumed_, size));
      consumed_ += size;
      const bool had_schema = stream_.schema() != nullptr;
      const arrow::Status status = stream_.Consume(Unwrap(part.CopySlice(0, part.size())));
      if (!status.ok()) FailDamaged("Arrow data: " + status.message());
      is_between_batches_ =
          listener_->num_record_batches() > 0 || (!had_schema && stream_.schema());
    }
    return RowsOf(*listener_->PopRecordBatch());
  }

  bool has_backlog() const override { return has_backlog_; }
  bool is_finished() const override { return is_finished_; }

 private:
  /// As in the vendor's clients, the mark of the stream's end is optional.
  void CheckEnd(const ByteBuffer& rest, size_t required) {
    const bool may_end = required == 0 || is_between_batches_;
    if (!rest.empty() || !may_end || !stream_.schema() || rows_to_skip_ > 0) {
      FailDamaged("Arrow data that ends too soon or too late");
    }
    is_finished_ = true;
  }

  WireRows RowsOf(const arrow::RecordBatch& batch) {
    if (batch.num_rows() < 0 || batch.num_columns() < std::ssize(columns_)) {
      FailDamaged("Arrow data with other columns");
    }
    const int64_t skipped = std::min(rows_to_skip_, batch.num_rows());
    rows_to_skip_ -= skipped;
    WireRows rows{batch.num_rows() - skipped};
    for (int i = 0; i < std::ssize(columns_); ++i) {
      const arrow::ArrayData& sent = *batch.column_data(i);
      const ArrowType type = WireTypeOf(sent.type, InferType(columns_[i]));
      if (!type || !IsSameName(batch.column_name(i), columns_[i].name)) {
        Fail(ErrorKind::kSchema,
             "The column '{}' of type {} came as '{}' of type {}. Read it without use_arrow.",
             columns_[i].name, columns_[i].type.text, batch.column_name(i), sent.type->ToString());
      }
      const auto column = arrow::MakeArray(Relabel(sent, type));
      const arrow::Status status = column->ValidateFull();
      if (!status.ok() || sent.length != batch.num_rows()) FailDamaged("invalid Arrow data");
      rows.columns.push_back(column->Slice(skipped));
    }
    return rows;
  }

  std::vector<Column> columns_;
  int64_t rows_to_skip_;
  std::shared_ptr<arrow::ipc::CollectListener> listener_ =
      std::make_shared<arrow::ipc::CollectListener>();
  arrow::ipc::StreamDecoder stream_{listener_, ReadOptions()};
  size_t consumed_ = 0;
  bool is_between_batches_ = false;
  bool has_backlog_ = false;
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<BodyDecoder> MakeArrowDecoder(std::vector<Column> columns, int64_t skipped_rows) {
  return std::make_unique<ArrowDecoder>(std::move(columns), skipped_rows);
}

}  // namespace tailrace::maxcompute
