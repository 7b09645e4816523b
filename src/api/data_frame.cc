#include "tailrace/data_frame.h"

#include <arrow/c/bridge.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "plan/explain.h"
#include "plan/lookup_plan.h"
#include "plan/optimizer.h"
#include "runtime/job.h"
#include "runtime/sink_driver.h"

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

DataFrame DataFrame::Select(std::vector<Expression> columns) const {
  if (columns.empty()) Fail(ErrorKind::kInvalidArgument, "Select at least one column.");
  return DataFrame(Extend(plan_, ProjectStep{std::move(columns)}));
}

DataFrame DataFrame::Filter(Expression predicate) const {
  return DataFrame(Extend(plan_, FilterStep{std::move(predicate)}));
}

DataFrame DataFrame::Limit(int64_t count) const {
  return DataFrame(Extend(plan_, LimitStep{count}));
}

DataFrame DataFrame::Rename(const std::map<std::string, std::string>& names) const {
  std::vector<Expression> columns;
  for (const Field& field : schema()) {
    const auto renamed = names.find(field.name);
    columns.push_back(Col(field.name).Alias(renamed == names.end() ? field.name : renamed->second));
  }
  return Select(std::move(columns));
}

DataFrame DataFrame::JoinAsof(const DataFrame& dimension, const JoinOptions& join) const {
  return DataFrame(PlanLookup(plan_, dimension.plan_, join));
}

const Schema& DataFrame::schema() const { return plan_->output.schema; }

ChangeMode DataFrame::change_mode() const { return plan_->output.change_mode; }

bool DataFrame::is_bounded() const { return plan_->output.bounded; }

void DataFrame::ExportSchema(ArrowSchema* out) const {
  Check(arrow::ExportSchema(*ToArrow(schema()), out));
}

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
