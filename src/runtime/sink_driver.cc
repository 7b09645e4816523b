#include "runtime/sink_driver.h"

#include <unistd.h>

#include <utility>

#include "core/fail.h"
#include "plan/explain.h"
#include "plan/optimizer.h"
#include "plan/rewrites.h"

namespace tailrace {

void Writes::Add(Plan plan, std::shared_ptr<const Sink> sink) {
  sink->Validate(RequestFor(plan));
  plans.push_back(std::move(plan));
  sinks.push_back(std::move(sink));
}

std::string Writes::Explain(const JobConfig& config) const {
  std::vector<SinkNeeds> needs;
  for (const auto& sink : sinks) needs.push_back(sink->declared_needs());
  return tailrace::Explain(config, OptimizeForSinks(plans, needs, config), sinks);
}

SinkDriver::SinkDriver(Writes writes, JobConfig config)
    : writes_(std::move(writes)),
      process_(getpid()),
      context_{std::move(config), stop_.get_token(), /*may_rewind=*/false},
      ended_(std::async(std::launch::async, [this] { Run(); })) {}

void SinkDriver::Run() {
  Guard([this] { Write(); });
  if (!has_started_) failure_ ? starting_.set_exception(failure_) : starting_.set_value();
  if (failure_) std::rethrow_exception(failure_);
}

void SinkDriver::Guard(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    // What is thrown after a stop request is its echo.
    if (stop_.request_stop()) failure_ = std::current_exception();
  }
}

void SinkDriver::Write() {
  std::vector<std::unique_ptr<SinkWriter>> writers;
  std::vector<SinkNeeds> needs;
  for (size_t i = 0; i < writes_.sinks.size(); ++i) {
    writers.push_back(writes_.sinks[i]->CreateWriter(RequestFor(writes_.plans[i]), context_));
    needs.push_back(writers.back()->needs());
  }
  const bool has_keys =
      std::ranges::any_of(needs, [](const auto& one) { return !one.key.empty(); });
  const auto plans = has_keys ? WithServerKeys(writes_.plans, context_) : writes_.plans;
  Job job(OptimizeForSinks(plans, needs, context_.config), context_.config, context_.metrics);
  const std::stop_callback stop_job(context_.stop, [&] { job.RequestStop(); });
  job.WaitUntilStarted(Clock::now() + kForever);
  starting_.set_value();
  has_started_ = true;
  std::vector<std::jthread> pumps;
  // Guarded here, so that a failure stops the threads before they are joined.
  Guard([&] {
    for (size_t i = 0; i < writers.size(); ++i) {
      pumps.emplace_back([&, i] { Guard([&] { Pump(job, i, *writers[i]); }); });
    }
  });
}

void SinkDriver::Pump(Job& job, size_t output, SinkWriter& writer) const {
  const WriteRequest request = RequestFor(writes_.plans[output]);
  const auto commit = [&] {
    if (const Committable prepared = writer.Prepare(); !prepared.empty()) {
      writes_.sinks[output]->Commit(prepared, request, context_);
    }
  };
  constexpr std::chrono::milliseconds kTick(100);
  // Committing drains the writer, so a backlog is interrupted only this often.
  constexpr std::chrono::seconds kLongestWithoutCommit(1);
  const std::optional<Duration> interval = writer.needs().commit_interval;
  Periodic commit_time(interval.value_or(kLongestWithoutCommit));
  Counter& rows_received = (*context_.metrics)["sink.rows_received"];
  CheckpointId pending = 0;  // A barrier that has come, and is not complete.
  bool has_uncommitted = false;
  bool is_idle = false;
  while (true) {
    const auto element =
        job.Pop(output, ResultStream::kAnySize, is_idle ? Clock::now() + kTick : Deadline());
    ThrowIfStopped(context_.stop);
    is_idle = !element;
    if (is_idle) {
      writer.Flush();
    } else if (const auto* batch = std::get_if<ChangeBatch>(&*element)) {
      rows_received += batch->num_rows();
      writer.Write(*batch);
      has_uncommitted = true;
    } else if (std::holds_alternative<EndOfRows>(*element)) {
      commit();
      job.barriers().Retire(output);
      return;
    } else {
      pending = std::get<Barrier>(*element).checkpoint;
    }
    if (pending == 0) continue;
    // No server is told how far a bounded plan has got, so that commits only at its end.
    if (has_uncommitted && !request.bounded) {
      const bool is_cheap = is_idle && !interval;
      if (!is_cheap && !job.awaits_checkpoint() && !commit_time.Due()) continue;
      commit();
      has_uncommitted = false;
    }
    job.barriers().OnDelivered(output, std::exchange(pending, 0));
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
