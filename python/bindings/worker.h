#pragma once

#include <arrow/c/abi.h>

#include <condition_variable>
#include <mutex>

#include "held.h"
#include "tailrace/udf.h"

// A Python function runs on a thread of its own, and the job's threads hand it their batches. So it
// is opened, called and closed on one thread, as SQLite and asyncio require, and a job never waits
// for the GIL: it can stop even if the function does not.
namespace tailrace::python {

/// What a function gave for one batch: values row by row, or an Arrow record batch.
struct Answer {
  Answer() = default;
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  ~Answer();

  std::vector<Value> values;
  ArrowArray array{};
  ArrowSchema schema{};
};

/// Where a job's thread and a worker meet.
class Mailbox {
 public:
  explicit Mailbox(std::stop_token stop) : stop_(std::move(stop)) {}

  bool is_stopped() const { return stop_.stop_requested(); }

  /// For the job. Throws the worker's failure, or that the job has stopped.
  std::unique_ptr<Answer> Ask(const RowBatch& arguments);
  /// For the job. Waits for the worker to close its function, though not for long after a stop.
  void Dismiss();

  /// For the worker. Nothing once it is dismissed.
  std::optional<RowBatch> Next();
  void Reply(std::unique_ptr<Answer> answer);
  void Fail(const std::exception_ptr& failure);
  void Leave();

 private:
  template <typename Change>
  void Announce(Change change);

  const std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<RowBatch> question_;
  std::unique_ptr<Answer> answer_;
  std::exception_ptr failure_;
  bool is_stuck_ = false;
  bool is_dismissed_ = false;
  bool has_left_ = false;
};

/// Starts a thread that runs `serve` with the GIL. Dropping the result dismisses it.
std::shared_ptr<Mailbox> StartWorker(const std::stop_token& stop,
                                     std::function<void(const std::shared_ptr<Mailbox>&)> serve);

}  // namespace tailrace::python
