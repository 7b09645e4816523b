#pragma once

#include <future>
#include <memory>

#include "connector/sink.h"
#include "runtime/job.h"

namespace tailrace {

/// Runs a plan into a sink, on a thread of its own. A barrier completes only once the rows before
/// it are durable there. Thread-safe.
class SinkDriver {
 public:
  /// `plan` is not optimised yet, as the sink's table decides what it must do.
  SinkDriver(Plan plan, std::shared_ptr<const Sink> sink, JobConfig config);
  SinkDriver(const SinkDriver&) = delete;
  SinkDriver& operator=(const SinkDriver&) = delete;
  ~SinkDriver() { Cancel(); }

  // Each is false at the deadline, and throws a failure that came before what it waits for.
  bool WaitUntilStarted(Deadline deadline) const { return Await(started_, deadline); }
  bool Wait(Deadline deadline) const { return Await(ended_, deadline); }
  void Cancel();
  /// The same, and does not wait.
  void RequestCancel() { stop_.request_stop(); }

  const Metrics& metrics() const { return *context_.metrics; }
  bool runs_in_this_process() const;

 private:
  void Run();
  void Write(bool& has_started);
  void Pump(Job& job, SinkWriter& writer) const;
  void Commit(SinkWriter& writer) const;
  bool Await(const std::shared_future<void>& event, Deadline deadline) const;

  const Plan plan_;
  const std::shared_ptr<const Sink> sink_;
  const WriteRequest request_;
  const pid_t process_;
  std::stop_source stop_;
  const JobContext context_;

  std::promise<void> starting_;
  const std::shared_future<void> started_ = starting_.get_future();
  std::shared_future<void> ended_;
};

}  // namespace tailrace
