#include <arrow/record_batch.h>

#include <mutex>
#include <thread>
#include <utility>

#include "connector/dimension.h"
#include "connector/split_assigner.h"
#include "core/fail.h"
#include "core/retry.h"

namespace tailrace {
namespace {

/// Reads a bounded source to its end on this thread.
void Drain(const Source& source, const ReadRequest& request, const JobContext& context,
           const std::function<void(ChangeBatch)>& take) {
  constexpr std::chrono::milliseconds kTick(100);
  const auto enumerator = source.CreateEnumerator(request, context);
  const auto reader = source.CreateReader(request, context);
  int open_splits = 0;
  const auto obey = [&](int /*reader*/, const SplitAssigner::Order& order) {
    if (const auto* split = std::get_if<Split>(&order)) {
      reader->AddSplit(*split);
      ++open_splits;
    } else {
      reader->OnIdle();
    }
  };
  SplitAssigner assigner(1);
  while (assigner.Assign(*enumerator, obey)) {
    enumerator->KeepAlive();
    if (open_splits == 0) {
      Sleep(kTick, context.stop);
      continue;
    }
    Polled polled = reader->Poll(Clock::now() + kTick);
    for (ChangeBatch& batch : polled.batches) take(std::move(batch));
    for (const Split& split : polled.finished) {
      assigner.OnFinished(*enumerator, 0, split);
      --open_splits;
    }
  }
}

struct Snapshot {
  explicit Snapshot(const ViewBuilder::Rows& rows)
      : keys(rows.keys), matches(Matches::Group(rows.columns, keys.numbers(), keys.size())) {}

  KeySet keys;
  Matches matches;
};

class WholeTableCache final : public Dimension {
 public:
  WholeTableCache(DimensionView view, JobContext context)
      : view_(std::move(view)),
        options_(view_.table->options().cache),
        context_(std::move(context)),
        current_(Load(context_.stop)) {
    if (options_.ttl >= kForever) return;
    reloader_ = std::jthread([this](const std::stop_token& stop) { KeepReloading(stop); });
  }

  Matches Find(const RecordBatchPtr& keys) override {
    const auto snapshot = Current();
    hits_ += keys->num_rows();
    return snapshot->matches.Select(snapshot->keys.Find(keys->columns()));
  }

 private:
  std::shared_ptr<const Snapshot> Current() {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return current_;
  }

  std::shared_ptr<const Snapshot> Load(const std::stop_token& stop) const {
    const RetryPolicy policy{options_.load_retries, std::chrono::seconds(1), "max_load_retries",
                             context_.metrics};
    for (Backoff backoff(policy, stop);;) {
      try {
        return LoadOnce(context_.StoppedBy(stop));
      } catch (const Error& error) {
        // A table that was rewritten under one load may hold still for the next.
        const bool may_pass =
            error.kind() == ErrorKind::kConnectionFailed || error.kind() == ErrorKind::kContinuity;
        if (!may_pass || policy.count == 0) throw;
        backoff.WaitAfter(error);
      }
    }
  }

  std::shared_ptr<const Snapshot> LoadOnce(const JobContext& context) const {
    const ViewBuilder builder(view_, context);
    std::vector<ChangeBatch> batches;
    int64_t rows = 0;
    const auto take = [&](const ChangeBatch& batch) {
      rows += batches.emplace_back(builder.Filter(batch)).num_rows();
      if (rows <= options_.max_rows) return;
      Fail(ErrorKind::kSetup,
           "The dimension table {} has more than the {} rows that its cache may hold. Raise "
           "cache_size, or filter the table.",
           view_.table->Describe(view_.request).front(), options_.max_rows);
    };
    Drain(*view_.table->Scan(), {view_.request.columns, view_.request.filters}, context, take);
    auto snapshot = std::make_shared<Snapshot>(builder.Finish(std::move(batches)));
    ++(*context_.metrics)["lookup.cache_loads"];
    return snapshot;
  }

  bool IsReloadForbidden() const {
    if (!options_.forbids_reload) return false;
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    const Instant now{since_1970 / std::chrono::microseconds(1)};
    return options_.forbids_reload(context_.config.time_zone.ToWallClock(now).value());
  }

  void KeepReloading(const std::stop_token& stop) {
    try {
      while (true) {
        Sleep(options_.ttl, stop);
        while (IsReloadForbidden()) Sleep(std::chrono::seconds(1), stop);
        auto loaded = Load(stop);
        const std::scoped_lock lock(mutex_);
        current_.swap(loaded);
      }
    } catch (...) {
      // Going on with the old rows would leave their age without a bound.
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  const DimensionView view_;
  const CacheOptions options_;
  const JobContext context_;
  Counter& hits_ = (*context_.metrics)["lookup.cache_hits"];

  std::mutex mutex_;  // Guards the next two.
  std::shared_ptr<const Snapshot> current_;
  std::exception_ptr failure_;

  std::jthread reloader_;
};

}  // namespace

std::unique_ptr<Dimension> MakeWholeTableCache(const DimensionView& view,
                                               const JobContext& context) {
  return std::make_unique<WholeTableCache>(view, context);
}

}  // namespace tailrace
