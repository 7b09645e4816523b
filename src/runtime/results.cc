#include "runtime/results.h"

#include <arrow/record_batch.h>

#include <future>
#include <mutex>
#include <utility>

#include "core/fail.h"
#include "plan/row_keys.h"
#include "runtime/delivery.h"
#include "runtime/durable_job.h"
#include "runtime/job.h"
#include "runtime/monitor.h"

namespace tailrace {
namespace {

class DirectResults final : public Results {
 public:
  DirectResults(const Plan& plan, const JobConfig& config)
      : Results(plan, config), planner_(std::async(std::launch::async, [this, plan] {
          const JobContext stoppable = context().StoppedBy(planning_.stop());
          planning_.Guard([&] { job_.emplace(WithRowKeys({&plan, 1}, stoppable), context()); });
          planned_.Settle(planning_.get());
        })) {}
  DirectResults(const DirectResults&) = delete;
  DirectResults& operator=(const DirectResults&) = delete;
  ~DirectResults() override { planning_.Stop(); }

  bool WaitUntilStarted(Deadline deadline) override {
    return planned_.Wait(deadline) && (!job_ || job_->WaitUntilStarted(deadline));
  }

  bool is_scanning() const override {
    return !planned_.is_settled() || (job_ && job_->is_scanning());
  }

 private:
  std::optional<ChangeBatch> Take(int64_t max_rows, Deadline deadline) override {
    if (!planned_.Wait(deadline) || !job_) return std::nullopt;
    Job& job = *job_;
    while (auto element = job.Pop(0, max_rows, deadline)) {
      if (auto* batch = std::get_if<ChangeBatch>(&*element)) return std::move(*batch);
      const auto* barrier = std::get_if<Barrier>(&*element);
      if (barrier == nullptr) Close();
      if (finished()) break;
      job.barriers().OnDelivered(0, barrier->checkpoint);
    }
    return std::nullopt;
  }

  void Stop() override {
    planning_.Stop();
    planner_.wait();
    if (job_) job_->Close();
  }

  FirstFailure planning_;
  Milestone planned_;
  /// Stays empty if planning fails or is stopped.
  std::optional<Job> job_;
  /// Planning may ask a server, which the caller must be free to give up on.
  const std::shared_future<void> planner_;
};

class DurableResults final : public Results {
 public:
  DurableResults(const Plan& plan, const JobConfig& config)
      : Results(plan, config),
        job_(std::make_shared<DurableJob>(
            std::vector{plan}, std::vector<DurableJob::Consumer>{{"to the program"}}, context())) {}

  bool WaitUntilStarted(Deadline deadline) override {
    const auto job = job_.load();
    return !job || job->WaitUntilStarted(deadline);
  }

  bool is_scanning() const override { return false; }

 private:
  std::optional<ChangeBatch> Take(int64_t max_rows, Deadline deadline) override {
    std::unique_lock taking(taking_, deadline);
    const auto job = job_.load();
    if (!taking || !job || !job->WaitUntilStarted(deadline)) return std::nullopt;
    if (job->has_rows()) {
      OutputLog& log = job->output(0);
      log.StoreDelivery();
      if (const auto batch = log.Next(max_rows, deadline))
        return InOrderOf(output().schema, *batch);
      if (!log.is_whole()) return std::nullopt;
    }
    Close();
    return std::nullopt;
  }

  // Another job may then take the folder, even while this object lives.
  void Stop() override {
    if (const auto job = job_.exchange(nullptr)) job->Close();
  }

  std::atomic<std::shared_ptr<DurableJob>> job_;
  std::timed_mutex taking_;
};

}  // namespace

std::unique_ptr<Results> Results::Start(const Plan& plan, const JobConfig& config, bool peeks) {
  if (config.checkpoints && !peeks && !plan->output.bounded) {
    return std::make_unique<DurableResults>(plan, config);
  }
  return std::make_unique<DirectResults>(plan, config);
}

Results::Results(Plan plan, const JobConfig& config)
    : plan_(std::move(plan)),
      context_(OpenJobContext(config, {})),
      export_(ExportMetrics(context_)) {}

std::optional<ChangeBatch> Results::Next(int64_t max_rows, Deadline deadline) {
  if (max_rows < 1) Fail(ErrorKind::kInvalidArgument, "A batch needs room for at least one row.");
  process_.CheckIsThis();
  auto batch = finished_ ? std::nullopt : Take(max_rows, deadline);
  return finished_ ? std::nullopt : batch;
}

void Results::Close() {
  if (!runs_in_this_process()) return;
  finished_ = true;
  Stop();
  export_.store(nullptr);
}

}  // namespace tailrace
