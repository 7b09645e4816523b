#pragma once

#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/checkpointer.h"
#include "runtime/job.h"

namespace tailrace {

/// Runs plans from their last checkpoint into its log, from which their consumers read. If a server
/// is lost, it runs them from there again. Thread-safe.
class DurableJob {
 public:
  struct Consumer {
    /// What must stay the same for a checkpoint to be resumed.
    std::string identity;
    /// False if it shows rows only now and then, so that they need no checkpoint at once.
    bool is_prompt = true;
    /// A word for each place in which it keeps rows. `check_moved` is called before the job starts,
    /// if one of an earlier run's is gone.
    std::string storage = {};
    std::function<void()> check_moved = nullptr;
  };

  /// Once `finish` is requested, it takes one more checkpoint and ends its outputs.
  DurableJob(std::vector<Plan> plans, std::vector<Consumer> consumers, const JobContext& context,
             std::stop_token finish = {});
  DurableJob(const DurableJob&) = delete;
  DurableJob& operator=(const DurableJob&) = delete;
  ~DurableJob() { Close(); }

  /// Waits for this run's first checkpoint, and throws the failure to get there.
  bool WaitUntilStarted(Deadline deadline) const { return start_.Wait(deadline); }

  // Once it has started.
  /// False if an earlier run delivered all rows, or this one was stopped before it began.
  bool has_rows() const { return store_.has_value(); }
  OutputLog& output(size_t plan) { return store_.value().output(program_.output_numbers.at(plan)); }
  Claim ClaimOfConsumer(size_t plan);
  /// Every consumer has delivered its last rows.
  void MarkFinished();

  /// Stops at once, and waits for the sources to clean up.
  void Close();

 private:
  void Run();
  void CheckMovedConsumers();
  std::string StorageNote(size_t plan) const;
  /// False if it was stopped before the end.
  bool RunOnce();
  void StoreOutput(Job& job, size_t plan, Checkpointer& checkpointer, Checkpointer::Seat& seat,
                   const std::stop_token& stop);
  void End(bool is_whole, std::exception_ptr failure);

  std::vector<Plan> plans_;
  const std::vector<Consumer> consumers_;
  ChildStop cancel_;
  const JobContext context_;
  const std::stop_token finish_;
  /// Which rows a limit passes is not known before its last, so its job is saved only then.
  const bool has_limit_;

  Program program_;
  std::optional<JobFolder> folder_;
  std::optional<CheckpointStore> store_;
  Milestone start_;

  std::once_flag joined_;
  std::thread thread_;
};

/// Calls `work` again after each failure to reach a server, while `may_repeat` and the settings
/// allow it. A request of `give_up` ends the wait between two.
void RideOutLostServers(const JobContext& context, const std::stop_token& give_up,
                        const std::function<bool()>& may_repeat, const std::function<void()>& work);

}  // namespace tailrace
