#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "plan/plan.h"
#include "runtime/home_process.h"

namespace tailrace {

class PrometheusExport;

/// A running job with one output, whose rows are delivered when its consumer comes back for more.
/// Thread-safe.
class Results {
 public:
  /// Of an optimised plan. An endless one keeps checkpoints if the settings name a folder, unless
  /// the consumer only `peeks`.
  static std::unique_ptr<Results> Start(const Plan& plan, const JobConfig& config, bool peeks);

  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  virtual ~Results() = default;

  const StreamProperties& output() const { return plan_->output; }
  const Metrics& metrics() const { return *context_.metrics; }

  virtual bool WaitUntilStarted(Deadline deadline) = 0;
  /// Nothing at the deadline or the end. Throws the job's failure after the rows before it.
  std::optional<ChangeBatch> Next(int64_t max_rows, Deadline deadline);
  bool finished() const { return finished_; }
  virtual bool is_scanning() const = 0;
  void Close();

  bool runs_in_this_process() const { return process_.is_this(); }

 protected:
  Results(Plan plan, const JobConfig& config);

  const JobContext& context() const { return context_; }

 private:
  virtual std::optional<ChangeBatch> Take(int64_t max_rows, Deadline deadline) = 0;
  /// Waits for the job to clean up, and ends any `Take`.
  virtual void Stop() = 0;

  const Plan plan_;
  const JobContext context_;
  std::atomic<std::shared_ptr<PrometheusExport>> export_;
  const HomeProcess process_;
  std::atomic<bool> finished_ = false;
};

}  // namespace tailrace
