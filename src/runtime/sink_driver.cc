#include "runtime/sink_driver.h"

#include <unistd.h>

#include <utility>

#include "core/fail.h"
#include "plan/optimizer.h"

namespace tailrace {

SinkDriver::SinkDriver(Plan plan, std::shared_ptr<const Sink> sink, JobConfig config)
    : plan_(std::move(plan)),
      sink_(std::move(sink)),
      request_(RequestFor(plan_)),
      process_(getpid()),
      context_{std::move(config), stop_.get_token(), /*may_rewind=*/false} {
  sink_->Validate(request_);
  ended_ = std::async(std::launch::async, [this] { Run(); });
}

void SinkDriver::Run() {
  bool has_started = false;
  try {
    Write(has_started);
  } catch (...) {
    // What is thrown after a cancellation is its echo.
    if (stop_.stop_requested()) {
      if (!has_started) starting_.set_value();
      return;
    }
    if (!has_started) starting_.set_exception(std::current_exception());
    throw;
  }
}

void SinkDriver::Write(bool& has_started) {
  const auto writer = sink_->CreateWriter(request_, context_);
  const SinkNeeds needs = writer->needs();
  const Plan plan = needs.key.empty() ? plan_ : WithServerKeys(plan_, context_);
  Job job(OptimizeForSink(plan, context_.config, needs), context_.config, context_.metrics);
  const std::stop_callback stop_job(context_.stop, [&] { job.RequestStop(); });
  job.WaitUntilStarted(Clock::now() + kForever);
  starting_.set_value();
  has_started = true;
  Pump(job, *writer);
  Commit(*writer);
}

void SinkDriver::Pump(Job& job, SinkWriter& writer) const {
  constexpr std::chrono::milliseconds kTick(100);
  // Committing drains the writer, so a backlog is interrupted only this often.
  constexpr std::chrono::seconds kLongestWithoutCommit(1);
  const std::optional<Duration> interval = writer.needs().commit_interval;
  Periodic commit(interval.value_or(kLongestWithoutCommit));
  Counter& rows_received = (*context_.metrics)["sink.rows_received"];
  std::optional<Barrier> barrier;
  bool has_uncommitted = false;
  bool is_idle = false;
  while (true) {
    const auto element =
        job.Pop(ResultStream::kAnySize, is_idle ? Clock::now() + kTick : Deadline());
    ThrowIfStopped(context_.stop);
    is_idle = !element;
    if (is_idle) {
      writer.Flush();
    } else if (const auto* batch = std::get_if<ChangeBatch>(&*element)) {
      rows_received += batch->num_rows();
      writer.Write(*batch);
      has_uncommitted = true;
    } else if (std::holds_alternative<EndOfRows>(*element)) {
      return;
    } else {
      barrier = std::get<Barrier>(*element);
    }
    if (!barrier) continue;
    // No server is told how far a bounded plan has got, so that commits only at its end.
    if (has_uncommitted && !request_.bounded) {
      const bool is_cheap = is_idle && !interval;
      if (!is_cheap && !job.awaits_checkpoint() && !commit.Due()) continue;
      Commit(writer);
      has_uncommitted = false;
    }
    job.CompleteCheckpoint(*barrier);
    barrier.reset();
  }
}

void SinkDriver::Commit(SinkWriter& writer) const {
  if (const Committable prepared = writer.Prepare(); !prepared.empty()) {
    sink_->Commit(prepared, request_, context_);
  }
}

bool SinkDriver::Await(const std::shared_future<void>& event, Deadline deadline) const {
  if (!runs_in_this_process()) {
    Fail(ErrorKind::kUnsupported, "A job does not survive fork(); start it in the child process.");
  }
  if (event.wait_until(deadline) == std::future_status::timeout) return false;
  event.get();
  return true;
}

void SinkDriver::Cancel() {
  if (!runs_in_this_process()) return;
  stop_.request_stop();
  ended_.wait();
}

bool SinkDriver::runs_in_this_process() const { return process_ == getpid(); }

}  // namespace tailrace
