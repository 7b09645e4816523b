#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/barriers.h"
#include "runtime/first_failure.h"
#include "runtime/milestone.h"
#include "runtime/source_driver.h"
#include "runtime/wiring.h"

namespace tailrace {

/// What all parts of a job share, in all its runs.
JobContext OpenJobContext(JobConfig config, std::stop_token stop);

/// Runs optimised plans on threads of its own, until the context's stop. Each plan is an output,
/// with one consumer. Thread-safe.
class Job {
 public:
  /// A `checkpointer` is the only consumer that `barriers()` hears from, and starts them itself.
  Job(std::vector<Plan> plans, const JobContext& context, Checkpointer* checkpointer = nullptr);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { Close(); }

  bool WaitUntilStarted(Deadline deadline) const { return start_.Wait(deadline); }

  /// Throws the job's failure after the rows before it.
  std::optional<Channel::Element> Pop(size_t output, int64_t max_rows, Deadline deadline);
  Barriers& barriers() { return barriers_; }
  bool awaits_checkpoint() const { return AnySource(&SourceDriver::awaits_checkpoint); }

  bool is_scanning() const { return !has_sources_ || AnySource(&SourceDriver::is_scanning); }
  void Close();

 private:
  /// A source at work, which may read several tables.
  struct Feed;

  void Run();
  void GroupReads();
  void RunFeed(Feed& feed);
  void ReadSplits(Feed& feed);
  void RunStage(const Wiring::Stage& stage, Chain& chain, StageSeat* seat);

  /// As in `FirstFailure`, and tells those who wait for the start.
  bool Guard(const std::function<void()>& work, const std::stop_token& expected = {});
  void OnFeedStarted();
  bool AnySource(bool (SourceDriver::*test)() const) const;

  const std::vector<Plan> plans_;
  Checkpointer* const checkpointer_;
  /// A failure stops the sources, and the rows before it go on. A cancellation stops those too.
  ChildStop cancel_;
  FirstFailure failure_{cancel_.token()};
  const JobContext context_;
  const Wiring wiring_;
  Barriers barriers_;
  std::vector<std::shared_ptr<Feed>> feeds_;
  /// Once true, `feeds_` stays as it is.
  std::atomic<bool> has_sources_ = false;
  std::atomic<bool> is_closed_ = false;
  std::atomic<size_t> started_feeds_ = 0;
  Milestone start_;

  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace tailrace
