#include "tailrace/result_stream.h"

#include <arrow/array/builder_binary.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <array>

#include "core/arrow_bridge.h"
#include "core/batch_data.h"
#include "core/fail.h"
#include "runtime/results.h"

namespace tailrace {
namespace {

class JobReader final : public arrow::RecordBatchReader {
 public:
  explicit JobReader(std::unique_ptr<Results> job) : job_(std::move(job)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return ToArrow(job_->output().schema); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* rows) override {
    try {
      const auto batch = job_->Next(ResultStream::kAnySize, Clock::now() + kForever);
      *rows = batch ? batch->rows() : nullptr;
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      return arrow::Status::IOError(error.what());
    }
  }

 private:
  std::unique_ptr<Results> job_;
};

}  // namespace

std::string_view ToString(RowKind kind) {
  static constexpr std::array<std::string_view, 4> kNames{"+I", "-U", "+U", "-D"};
  return kNames.at(static_cast<size_t>(kind));
}

int64_t Batch::num_rows() const { return data_->changes.num_rows(); }

int Batch::num_columns() const { return data_->changes.rows()->num_columns(); }

const std::string& Batch::column_name(int column) const {
  CheckIndex(column, num_columns(), "column");
  return data_->changes.rows()->column_name(column);
}

bool Batch::inserts_only() const { return data_->changes.inserts_only(); }

RowKind Batch::kind(int64_t row) const {
  CheckIndex(row, num_rows(), "row");
  return data_->changes.kind(row);
}

std::vector<Value> Batch::Column(int column) const {
  CheckIndex(column, num_columns(), "column");
  const auto array = data_->changes.rows()->column(column);
  std::vector<Value> values;
  values.reserve(array->length());
  for (int64_t row = 0; row < array->length(); ++row) values.push_back(ValueAt(*array, row));
  return values;
}

Value Batch::At(int64_t row, int column) const {
  CheckIndex(row, num_rows(), "row");
  CheckIndex(column, num_columns(), "column");
  return ValueAt(*data_->changes.rows()->column(column), row);
}

Batch Batch::WithRowKind(const std::string& column_name) const {
  const ChangeBatch& changes = data_->changes;
  const int64_t count = num_rows();
  arrow::StringBuilder labels;
  Check(labels.Reserve(count));
  Check(labels.ReserveData(2 * count));
  for (int64_t row = 0; row < count; ++row) labels.UnsafeAppend(ToString(changes.kind(row)));
  auto rows = changes.rows()->AddColumn(num_columns(), column_name, Unwrap(labels.Finish()));
  return Publish(ChangeBatch(Unwrap(std::move(rows)), changes.kinds()));
}

void Batch::ExportTo(ArrowArray* array, ArrowSchema* schema) const {
  Check(arrow::ExportRecordBatch(*data_->changes.rows(), array, schema));
}

ResultStream::ResultStream(std::unique_ptr<Results> job) : job_(std::move(job)) {}

ResultStream::ResultStream(ResultStream&& other) noexcept = default;

ResultStream& ResultStream::operator=(ResultStream&& other) noexcept = default;

ResultStream::~ResultStream() {
  // In a forked child, the job's connections are still the parent's and must not be closed.
  if (job_ && !job_->runs_in_this_process()) std::ignore = job_.release();
}

bool ResultStream::WaitUntilStarted(std::chrono::milliseconds timeout) {
  return job_->WaitUntilStarted(Clock::now() + Milliseconds(timeout.count()));
}

std::optional<Batch> ResultStream::Next(int64_t max_rows) { return NextWithin(kForever, max_rows); }

std::optional<Batch> ResultStream::NextWithin(std::chrono::milliseconds timeout, int64_t max_rows) {
  auto changes = job_->Next(max_rows, Clock::now() + Milliseconds(timeout.count()));
  if (!changes) return std::nullopt;
  return Publish(*std::move(changes));
}

bool ResultStream::finished() const { return job_->finished(); }

bool ResultStream::is_scanning() const { return job_->is_scanning(); }

std::map<std::string, int64_t> ResultStream::metrics() const { return job_->metrics().Read(); }

void ResultStream::Close() { job_->Close(); }

void ResultStream::ExportTo(ArrowArrayStream* stream) && {
  if (job_->output().change_mode != ChangeMode::kInsertOnly) {
    Fail(ErrorKind::kInvalidArgument,
         "An Arrow stream cannot tell updates and deletes from inserts. Call Next(), or read with "
         "source.binlog set to false.");
  }
  Check(arrow::ExportRecordBatchReader(std::make_shared<JobReader>(std::move(job_)), stream));
}

}  // namespace tailrace
