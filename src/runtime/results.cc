#include "runtime/results.h"

#include <arrow/record_batch.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "core/fail.h"
#include "runtime/delivery.h"
#include "runtime/durable_job.h"
#include "runtime/job.h"
#include "runtime/monitor.h"

namespace tailrace {
namespace {

class DirectResults final : public Results {
 public:
  DirectResults(const Plan& plan, const JobConfig& config)
      : Results(plan, config), job_({plan}, context()) {}

  bool WaitUntilStarted(Deadline deadline) override { return job_.WaitUntilStarted(deadline); }
  bool is_scanning() const override { return job_.is_scanning(); }

 private:
  std::optional<ChangeBatch> Take(int64_t max_rows, Deadline deadline) override {
    while (auto element = job_.Pop(0, max_rows, deadline)) {
      if (auto* batch = std::get_if<ChangeBatch>(&*element)) return std::move(*batch);
      const auto* barrier = std::get_if<Barrier>(&*element);
      if (barrier == nullptr) Close();
      if (finished()) break;
      job_.barriers().OnDelivered(0, barrier->checkpoint);
    }
    return std::nullopt;
  }

  void Stop() override { job_.Close(); }

  Job job_;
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
      export_(ExportMetrics(context_)),
      process_(getpid()) {}

std::optional<ChangeBatch> Results::Next(int64_t max_rows, Deadline deadline) {
  if (max_rows < 1) Fail(ErrorKind::kInvalidArgument, "A batch needs room for at least one row.");
  if (!runs_in_this_process()) {
    Fail(ErrorKind::kUnsupported, "A job does not survive fork(); start it in the child process.");
  }
  auto batch = finished_ ? std::nullopt : Take(max_rows, deadline);
  return finished_ ? std::nullopt : batch;
}

void Results::Close() {
  if (!runs_in_this_process()) return;
  finished_ = true;
  Stop();
  export_.store(nullptr);
}

bool Results::runs_in_this_process() const { return process_ == getpid(); }

}  // namespace tailrace
