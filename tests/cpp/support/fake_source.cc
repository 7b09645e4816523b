#include "support/fake_source.h"

#include <map>
#include <utility>

#include "core/schema.h"
#include "plan/plan.h"
#include "tailrace/error.h"

namespace tailrace::test {
namespace {

/// Counts itself among the open objects.
class Open {
 public:
  explicit Open(FakeSource::Calls& calls) : calls_(calls) { ++calls_.open_objects; }
  Open(const Open&) = delete;
  Open& operator=(const Open&) = delete;
  ~Open() { --calls_.open_objects; }

  FakeSource::Calls* operator->() const { return &calls_; }

 private:
  FakeSource::Calls& calls_;
};

class Enumerator final : public SplitEnumerator {
 public:
  Enumerator(int splits, FakeSource::Calls& calls) : splits_(splits), calls_(calls) {}

  int parallelism() const override { return splits_; }
  std::optional<Split> NextSplit() override {
    return next_ < splits_ ? std::optional(std::to_string(next_++)) : std::nullopt;
  }
  bool exhausted() const override { return finished_ == splits_; }
  void OnSplitFinished(const Split& /*split*/) override { ++finished_; }
  void OnSplitReturned(const Split& /*split*/) override {}
  bool awaits_checkpoint() const override { return false; }
  std::string SaveState(CheckpointId /*checkpoint*/) override { return {}; }
  void OnCheckpointComplete(CheckpointId checkpoint) override { calls_->completed = checkpoint; }
  void KeepAlive() override { ++calls_->enumerator_keep_alives; }

 private:
  int splits_;
  int next_ = 0;
  int finished_ = 0;
  Open calls_;
};

class Reader final : public SourceReader {
 public:
  Reader(const FakeSource::Setup& setup, Schema columns, std::stop_token stop,
         FakeSource::Calls& calls)
      : setup_(setup), columns_(std::move(columns)), stop_(std::move(stop)), calls_(calls) {}

  void AddSplit(const Split& split) override {
    split_ = split;
    batches_ = 0;
  }

  void OnIdle() override {}

  Polled Poll(Deadline deadline) override {
    const Changes changes = setup_.splits.at(std::stoi(split_))(batches_);
    if (changes.empty()) {
      if (setup_.bounded) return {{}, {split_}};
      Sleep(deadline - Clock::now(), stop_);
      return {};
    }
    ++batches_;
    unsaved_rows_ += std::ssize(changes);
    calls_->rows_read += std::ssize(changes);
    return {{ToBatch(changes, columns_)}, {}};
  }

  void KeepAlive() override { ++calls_->reader_keep_alives; }

  std::vector<Split> SaveSplits(CheckpointId checkpoint) override {
    saved_rows_[checkpoint] = std::exchange(unsaved_rows_, 0);
    calls_->saved = checkpoint;
    return {split_};
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    for (auto& [saved, rows] : saved_rows_) {
      if (saved <= checkpoint) calls_->rows_released += std::exchange(rows, 0);
    }
  }

 private:
  const FakeSource::Setup& setup_;
  Schema columns_;
  std::stop_token stop_;
  Open calls_;
  Split split_;
  int64_t batches_ = 0;
  int64_t unsaved_rows_ = 0;
  std::map<CheckpointId, int64_t> saved_rows_;
};

}  // namespace

Script Play(std::vector<Changes> batches) {
  return [batches = std::move(batches)](int64_t n) {
    return n < std::ssize(batches) ? batches[n] : Changes();
  };
}

Script Flood(int64_t batch_rows) {
  return [batch_rows](int64_t n) { return Inserts(n * batch_rows, batch_rows); };
}

FakeSource::FakeSource(Setup setup)
    : setup_(std::move(setup)),
      properties_{IdAndValue(), setup_.mode, setup_.bounded, {"id"}, setup_.event_columns} {}

Names FakeSource::Describe(const ReadRequest& request) const {
  std::string line = "Read " + Join(NamesOf(request.columns));
  for (const Expression& filter : request.filters) line += " where " + filter.ToString();
  if (request.limit) line += " limit " + std::to_string(*request.limit);
  return {request.peek ? line + " peek" : line};
}

ReadPreview FakeSource::Preview(const ReadRequest& request, const JobContext& /*context*/) const {
  return {Describe(request).front()};
}

std::unique_ptr<SplitEnumerator> FakeSource::CreateEnumerator(const ReadRequest& /*request*/,
                                                              const JobContext& context) const {
  if (setup_.on_start) setup_.on_start(context);
  return std::make_unique<Enumerator>(std::ssize(setup_.splits), calls_);
}

std::unique_ptr<SplitEnumerator> FakeSource::RestoreEnumerator(const ReadRequest& /*request*/,
                                                               const JobContext& /*context*/,
                                                               const std::string& /*state*/) const {
  throw Error(ErrorKind::kUnsupported, "A fake source saves nothing.");
}

std::unique_ptr<SourceReader> FakeSource::CreateReader(const ReadRequest& request,
                                                       const JobContext& context) const {
  return std::make_unique<Reader>(setup_, request.columns, context.stop, calls_);
}

FakeFrame::FakeFrame(FakeSource::Setup setup)
    : FakeFrame(std::make_shared<const FakeSource>(std::move(setup))) {}

FakeFrame::FakeFrame(const std::shared_ptr<const FakeSource>& fake)
    : DataFrame(PlanRead(fake)), source(fake) {}

}  // namespace tailrace::test
