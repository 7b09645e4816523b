#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "checkpoint/job_folder.h"
#include "checkpoint/store.h"
#include "runtime/barriers.h"

namespace tailrace {

/// Takes the checkpoints of one run of a job. Each source, stage and output has a seat, and a
/// checkpoint is stored once every seat has passed its barrier or has ended. Thread-safe.
class Checkpointer {
 public:
  class Seat {
   public:
    explicit Seat(Checkpointer& owner) : owner_(owner) {}

    /// At the barrier, and before passing that on.
    void Pass(Notes notes) { Give(at_barrier_, std::move(notes)); }
    /// All its rows have been passed on. The notes go into the first checkpoint that it misses.
    void End(Notes notes) { Give(at_end_, std::move(notes)); }

   private:
    friend class Checkpointer;

    void Give(std::optional<Notes>& place, Notes notes);

    Checkpointer& owner_;
    std::optional<Notes> at_barrier_;
    std::optional<Notes> at_end_;
  };

  Checkpointer(JobFolder& folder, CheckpointStore& store, const Program& program,
               JobContext context);

  JobFolder& folder() { return folder_; }
  CheckpointStore& store() { return store_; }
  int NumberOf(const PlanNode& step) const { return program_.step_numbers.at(&step); }
  /// True if this run goes on from a checkpoint.
  bool resumes() const { return resumes_; }

  /// Before `Run`. It lives as long as this.
  Seat& AddSeat();
  /// The next checkpoint starts as soon as it may.
  void Request();

  /// Returns true once all seats have ended, or false after one checkpoint that started when
  /// `finish` had been requested.
  bool Run(Barriers& barriers, const std::stop_token& finish,
           const std::function<void()>& on_stored);
  /// For a job that cannot be saved before its end.
  void StoreEnd();

  /// True if the last checkpoint is that of the job's end.
  static bool HasEnded(const CheckpointStore& store);

 private:
  /// True if it was the job's last.
  bool Store();

  JobFolder& folder_;
  CheckpointStore& store_;
  const Program& program_;
  const JobContext context_;
  const bool resumes_;
  const std::shared_ptr<std::atomic<Deadline>> stored_at_;

  std::mutex mutex_;  // Guards the seats too.
  std::condition_variable_any changed_;
  std::deque<Seat> seats_;
  bool is_requested_ = false;
};

}  // namespace tailrace
