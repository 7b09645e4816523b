#pragma once

#include <future>
#include <memory>
#include <vector>

#include "connector/sink.h"
#include "runtime/job.h"

namespace tailrace {

/// What one job writes: a sink for each plan. The plans are not optimised yet, as the sinks'
/// tables decide what they must do.
struct Writes {
  /// Throws if the sink can never take the plan's rows.
  void Add(Plan plan, std::shared_ptr<const Sink> sink);
  /// As far as the declared keys tell.
  std::string Explain(const JobConfig& config) const;

  std::vector<Plan> plans;
  std::vector<std::shared_ptr<const Sink>> sinks;
};

/// Runs a job into its sinks, each on a thread of its own. A barrier completes only once the rows
/// before it are durable in all of them. One failure stops them all. Thread-safe.
class SinkDriver {
 public:
  SinkDriver(Writes writes, JobConfig config);
  SinkDriver(const SinkDriver&) = delete;
  SinkDriver& operator=(const SinkDriver&) = delete;
  ~SinkDriver() { Cancel(); }

  // Each is false at the deadline, and throws a failure that came before what it waits for.
  bool WaitUntilStarted(Deadline deadline) const { return Await(started_, deadline); }
  bool Wait(Deadline deadline) const { return Await(ended_, deadline); }
  void Cancel();

  const Metrics& metrics() const { return *context_.metrics; }
  bool runs_in_this_process() const;

 private:
  void Run();
  void Write();
  void Pump(Job& job, size_t output, SinkWriter& writer) const;
  /// The first exception stops the job, and is its failure.
  void Guard(const std::function<void()>& work);
  bool Await(const std::shared_future<void>& event, Deadline deadline) const;

  const Writes writes_;
  const pid_t process_;
  std::stop_source stop_;
  const JobContext context_;

  bool has_started_ = false;
  std::exception_ptr failure_;
  std::promise<void> starting_;
  const std::shared_future<void> started_ = starting_.get_future();
  std::shared_future<void> ended_;
};

}  // namespace tailrace
