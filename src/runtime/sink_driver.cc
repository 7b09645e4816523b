#include "runtime/sink_driver.h"

#include <utility>

#include "plan/explain.h"
#include "plan/optimizer.h"
#include "plan/rewrites.h"
#include "plan/row_keys.h"
#include "runtime/delivery.h"
#include "runtime/durable_job.h"
#include "runtime/monitor.h"

namespace tailrace {
namespace {

void CheckSpareEachOther(std::span<const std::unique_ptr<SinkWriter>> writers) {
  for (const auto& writer : writers) {
    for (const auto& other : writers) writer->CheckSpares(*other);
  }
}

}  // namespace

void Writes::Add(Plan plan, std::shared_ptr<const Sink> sink) {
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
      sink_names_(NameSinks(writes_.sinks)),
      context_(OpenJobContext(std::move(config), threads_.stop())),
      thread_(std::async(std::launch::async, [this] { Run(); })) {}

void SinkDriver::Run() {
  threads_.Guard([this] { Write(); });
  start_.Settle(threads_.get());
  end_.Settle(threads_.get());
}

void SinkDriver::Write() {
  const auto exported = ExportMetrics(context_);
  Writers writers;
  std::vector<SinkNeeds> needs;
  for (size_t i = 0; i < writes_.sinks.size(); ++i) {
    writes_.sinks[i]->Validate(RequestOf(i));
    writers.push_back(writes_.sinks[i]->CreateWriter(RequestOf(i), ContextOf(i)));
    needs.push_back(writers.back()->needs());
  }
  CheckSpareEachOther(writers);
  const bool has_keys =
      std::ranges::any_of(needs, [](const auto& one) { return !one.key.empty(); });
  auto plans = has_keys ? WithServerKeys(writes_.plans, context_) : writes_.plans;
  plans = OptimizeForSinks(plans, needs, context_.config);
  context_.config.checkpoints ? WriteThroughCheckpoints(std::move(plans), std::move(writers))
                              : WriteDirectly(plans, std::move(writers));
}

void SinkDriver::WriteDirectly(std::span<const Plan> plans, Writers writers) {
  Job job(WithRowKeys(plans, context_), context_);
  job.WaitUntilStarted(Clock::now() + kForever);
  ForEachSink([&](size_t i) {
    Deliver(job, i, {*writes_.sinks[i], RequestOf(i), ContextOf(i), *writers[i]});
  });
}

void SinkDriver::WriteThroughCheckpoints(std::vector<Plan> plans, Writers writers) {
  std::vector<DurableJob::Consumer> consumers;
  for (size_t i = 0; i < writers.size(); ++i) {
    const SinkWriter& writer = *writers[i];
    consumers.push_back({writes_.sinks[i]->Identity(), !writer.needs().commit_interval,
                         writer.storage(), [&writer, this] { writer.CheckHasKeptRows(context_); }});
  }
  DurableJob job(std::move(plans), std::move(consumers), context_, finish_.get_token());
  job.WaitUntilStarted(Clock::now() + kForever);
  if (!job.has_rows()) return;
  std::atomic<size_t> finished = 0;
  ForEachSink([&](size_t i) {
    const Sink& sink = *writes_.sinks[i];
    const WriteRequest request = RequestOf(i);
    const JobContext context = ContextOf(i);
    RideOutLostServers(
        context, finish_.get_token(), [] { return true; },
        [&] {
          const auto writer =
              writers[i] ? std::move(writers[i]) : sink.CreateWriter(request, context);
          if (Deliver(job.output(i), job.ClaimOfConsumer(i), {sink, request, context, *writer}))
            ++finished;
        });
  });
  if (finished == writers.size()) job.MarkFinished();
}

WriteRequest SinkDriver::RequestOf(size_t sink) const {
  WriteRequest request = RequestFor(writes_.plans[sink]);
  request.replays = context_.config.checkpoints.has_value();
  return request;
}

JobContext SinkDriver::ContextOf(size_t sink) const {
  return AsSeenBy(sink_names_[sink], context_);
}

void SinkDriver::ForEachSink(const std::function<void(size_t)>& deliver) {
  start_.Settle();
  std::vector<std::jthread> pumps;
  // Guarded here, so that a failure stops the threads before they are joined.
  threads_.Guard([&] {
    for (size_t i = 0; i < writes_.sinks.size(); ++i) {
      pumps.emplace_back([&, i] { threads_.Guard([&] { deliver(i); }); });
    }
  });
}

bool SinkDriver::Await(const Milestone& milestone, Deadline deadline) const {
  process_.CheckIsThis();
  return milestone.Wait(deadline);
}

void SinkDriver::RequestFinish() {
  if (!runs_in_this_process()) return;
  finish_.request_stop();
  if (!context_.config.checkpoints) threads_.Stop();
}

void SinkDriver::Cancel() {
  if (!runs_in_this_process()) return;
  threads_.Stop();
  thread_.wait();
}

}  // namespace tailrace
