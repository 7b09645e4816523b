#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "plan/plan.h"
#include "runtime/channel.h"
#include "runtime/source_driver.h"

namespace tailrace {

/// Runs an optimised plan on threads of its own. Thread-safe.
///
/// Each reader's thread also runs the operators that judge rows one by one. If an operator needs
/// all rows or waits, one more thread runs it and those after it.
class Job {
 public:
  Job(Plan plan, JobConfig config, std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>());
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { Close(); }

  const StreamProperties& output() const { return plan_->output; }

  bool WaitUntilStarted(Deadline deadline);
  /// Nothing at the deadline or the end. Throws the job's failure after the rows before it.
  std::optional<ChangeBatch> Next(int64_t max_rows, Deadline deadline);
  /// The same for a consumer that says itself when the rows before a barrier are delivered.
  std::optional<Channel::Element> Pop(int64_t max_rows, Deadline deadline);
  void CompleteCheckpoint(Barrier barrier) { driver_.CompleteCheckpoint(barrier); }
  bool awaits_checkpoint() const { return driver_.awaits_checkpoint(); }

  bool finished() const { return finished_; }
  bool is_scanning() const { return driver_.is_scanning(); }
  /// Ends the rows early, and does not wait.
  void RequestStop() { stop_.request_stop(); }
  void Close();

  /// False in a forked child, which has the job's memory but not its threads.
  bool runs_in_this_process() const;

 private:
  enum class Phase : uint8_t { kStarting, kRunning, kFailedToStart };

  void Run();
  void RunReaders(std::span<const PlanNode* const> nodes, Channel& output);
  void RunSerialOperators(Channel& input, Chain& chain);

  /// Turns an exception from `work` into the job's failure.
  void Guard(const std::function<void()>& work);
  void LeaveStarting(Phase phase);
  void RethrowFailure();

  const Plan plan_;
  const ReadStep& read_;
  const pid_t process_;
  std::stop_source stop_;
  const JobContext context_;
  SourceDriver driver_;
  Channel output_;
  std::atomic<bool> finished_ = false;

  std::mutex mutex_;  // Guards the phase and the failure.
  std::condition_variable phase_changed_;
  Phase phase_ = Phase::kStarting;
  std::exception_ptr failure_;

  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace tailrace
