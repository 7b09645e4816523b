#include "memory/sequential_source.h"

#include <arrow/record_batch.h>

#include "core/arrays.h"
#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "core/stored.h"

namespace tailrace::memory {
namespace {

constexpr int kVersion = 1;

Split SplitAfter(int64_t rows) { return Pack(kVersion, "rows", rows); }

class Enumerator final : public SplitEnumerator {
 public:
  /// Empty if the split is with the reader.
  explicit Enumerator(Split waiting) : waiting_(std::move(waiting)) {}

  int parallelism() const override { return 1; }

  std::optional<Split> NextSplit() override {
    return exhausted() ? std::nullopt : std::optional(std::exchange(waiting_, {}));
  }
  bool exhausted() const override { return waiting_.empty(); }
  bool is_scanning() const override { return !is_finished_; }

  void OnSplitFinished(const Split& /*split*/) override { is_finished_ = true; }
  void OnSplitReturned(const Split& split) override { waiting_ = split; }

  bool awaits_checkpoint() const override { return false; }
  std::string SaveState(CheckpointId /*checkpoint*/) override {
    return Pack(kVersion, "waiting", waiting_);
  }
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}
  void KeepAlive() override {}

 private:
  Split waiting_;
  bool is_finished_ = false;
};

class Reader final : public SourceReader {
 public:
  Reader(const SequentialSource& source, const Schema& columns, JobContext context)
      : source_(source), schema_(ToArrow(columns)), context_(std::move(context)) {}

  void AddSplit(const Split& split) override {
    rows_ =
        Unpack(kVersion, split, [](const auto& stored) -> int64_t { return stored.at("rows"); });
    rows_to_skip_ = rows_;
    cursor_ = source_.Open(context_);
  }

  Polled Poll(Deadline deadline) override {
    std::vector<ChangeBatch> batches;
    const bool has_more = cursor_(deadline, batches);
    Polled polled;
    for (const ChangeBatch& batch : batches) {
      const int64_t skipped = std::min(rows_to_skip_, batch.num_rows());
      rows_to_skip_ -= skipped;
      rows_ += batch.num_rows() - skipped;
      auto requested = arrow::RecordBatch::Make(
          schema_, batch.num_rows(), ColumnsNamed(*batch.rows(), schema_->field_names()));
      polled.batches.push_back(
          ChangeBatch(std::move(requested), batch.kinds()).Slice(skipped, batch.num_rows()));
    }
    if (!has_more) {
      polled.finished.push_back(SplitAfter(rows_));
      cursor_ = nullptr;
    }
    return polled;
  }

  std::vector<Split> SaveSplits(CheckpointId /*checkpoint*/) override {
    return cursor_ ? std::vector{SplitAfter(rows_)} : std::vector<Split>();
  }

  void OnIdle() override {}
  void KeepAlive() override {}
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}

 private:
  const SequentialSource& source_;
  std::shared_ptr<arrow::Schema> schema_;
  JobContext context_;
  SequentialSource::Cursor cursor_;
  int64_t rows_ = 0;
  int64_t rows_to_skip_ = 0;
};

}  // namespace

Names SequentialSource::Describe(const ReadRequest& request) const {
  return {"Read " + name_, "columns: " + Join(NamesOf(request.columns))};
}

ReadPreview SequentialSource::Preview(const ReadRequest& /*request*/,
                                      const JobContext& /*context*/) const {
  Fail(ErrorKind::kUnsupported, "No server reads {}, so there is no query or estimate.", name_);
}

std::unique_ptr<SplitEnumerator> SequentialSource::CreateEnumerator(
    const ReadRequest& /*request*/, const JobContext& context) const {
  if (context.claim && !remedy_for_one_shot().empty()) {
    Fail(ErrorKind::kUnsupported,
         "A job with checkpoints cannot read {}, which gives its rows only once and so could not "
         "resume. {}, or leave execution.checkpointing.dir unset.",
         name_, remedy_for_one_shot());
  }
  return std::make_unique<Enumerator>(SplitAfter(0));
}

std::unique_ptr<SplitEnumerator> SequentialSource::RestoreEnumerator(
    const ReadRequest& /*request*/, const JobContext& /*context*/, const std::string& state) const {
  return std::make_unique<Enumerator>(
      Unpack(kVersion, state, [](const auto& stored) -> Split { return stored.at("waiting"); }));
}

std::unique_ptr<SourceReader> SequentialSource::CreateReader(const ReadRequest& request,
                                                             const JobContext& context) const {
  return std::make_unique<Reader>(*this, request.columns, context);
}

}  // namespace tailrace::memory
