#pragma once

#include <future>
#include <memory>
#include <vector>

#include "connector/sink.h"
#include "plan/plan.h"
#include "runtime/first_failure.h"
#include "runtime/home_process.h"
#include "runtime/milestone.h"

namespace tailrace {

/// What one job writes: a sink for each plan. The plans are not optimised yet, as the sinks'
/// tables decide what they must do.
struct Writes {
  void Add(Plan plan, std::shared_ptr<const Sink> sink);
  /// As far as the declared keys tell.
  std::string Explain(const JobConfig& config) const;

  std::vector<Plan> plans;
  std::vector<std::shared_ptr<const Sink>> sinks;
};

/// Runs a job into its sinks, each on a thread of its own. One failure stops them all. Thread-safe.
class SinkDriver {
 public:
  SinkDriver(Writes writes, JobConfig config);
  SinkDriver(const SinkDriver&) = delete;
  SinkDriver& operator=(const SinkDriver&) = delete;
  ~SinkDriver() { Cancel(); }

  // Each is false at the deadline, and throws a failure that came before what it waits for.
  bool WaitUntilStarted(Deadline deadline) const { return Await(start_, deadline); }
  bool Wait(Deadline deadline) const { return Await(end_, deadline); }
  /// Has it end after one more checkpoint, or at once if it keeps none. This does not wait.
  void RequestFinish();
  void Cancel();

  const Metrics& metrics() const { return *context_.metrics; }
  bool runs_in_this_process() const { return process_.is_this(); }

 private:
  using Writers = std::vector<std::unique_ptr<SinkWriter>>;

  void Run();
  void Write();
  void WriteDirectly(std::span<const Plan> plans, Writers writers);
  void WriteThroughCheckpoints(std::vector<Plan> plans, Writers writers);
  WriteRequest RequestOf(size_t sink) const;
  JobContext ContextOf(size_t sink) const;
  /// Marks the start, and calls `deliver` for each sink on a thread of its own.
  void ForEachSink(const std::function<void(size_t)>& deliver);
  bool Await(const Milestone& milestone, Deadline deadline) const;

  const Writes writes_;
  const std::vector<Metrics::Step> sink_names_;
  const HomeProcess process_;
  FirstFailure threads_;
  std::stop_source finish_;
  const JobContext context_;

  Milestone start_;
  Milestone end_;
  const std::shared_future<void> thread_;
};

}  // namespace tailrace
