#include "plan/explain.h"
#include "plan/optimizer.h"
#include "runtime/job.h"
#include "runtime/sink_driver.h"
#include "tailrace/data_frame.h"

namespace tailrace {
namespace {

ResultStream Start(const Plan& plan, const Options& options, bool peek) {
  const JobConfig config = JobConfig::Parse(options);
  return ResultStream(std::make_unique<Job>(Optimize(plan, config, peek), config));
}

std::string WithName(const JobConfig& job, const std::string& steps) {
  return job.name.empty() ? steps : fmt::format("Job {}\n{}", job.name, steps);
}

}  // namespace

std::string DataFrame::Explain(const Options& config) const {
  const JobConfig job = JobConfig::Parse(config);
  return WithName(job, tailrace::Explain(Optimize(plan_, job, /*peek=*/false)));
}

std::string DataFrame::ExplainWrite(const Destination& destination, const Options& config) const {
  const JobConfig job = JobConfig::Parse(config);
  const Sink& sink = *destination.sink();
  sink.Validate(RequestFor(plan_));
  return WithName(job, tailrace::Explain(OptimizeForSink(plan_, job, sink.declared_needs()), sink));
}

ReadPreview DataFrame::Preview(const Options& config, const std::stop_token& stop) const {
  const JobContext context{JobConfig::Parse(config), stop};
  const Plan plan = Optimize(plan_, context.config, /*peek=*/true);
  return ReadOf(plan).source->Preview(ReadOf(plan).request, context);
}

ResultStream DataFrame::Execute(const Options& config) const {
  return Start(plan_, config, /*peek=*/false);
}

ResultStream DataFrame::Peek(const Options& config) const {
  return Start(plan_, config, /*peek=*/true);
}

WriteJob DataFrame::Write(const Destination& destination, const Options& config) const {
  return WriteJob(
      std::make_unique<SinkDriver>(plan_, destination.sink(), JobConfig::Parse(config)));
}

void ValidateConfig(const Options& config) { JobConfig::Parse(config); }

}  // namespace tailrace
