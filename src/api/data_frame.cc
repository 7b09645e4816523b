#include "tailrace/data_frame.h"

#include <arrow/c/bridge.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "plan/explain.h"
#include "plan/optimizer.h"
#include "runtime/job.h"

namespace tailrace {
namespace {

ResultStream Start(const Plan& plan, const Options& options, bool peek) {
  const JobConfig config = JobConfig::Parse(options);
  return ResultStream(std::make_unique<Job>(Optimize(plan, config, peek), config));
}

}  // namespace

DataFrame DataFrame::Select(std::vector<Expression> columns) const {
  if (columns.empty()) Fail(ErrorKind::kInvalidArgument, "Select at least one column.");
  return DataFrame(PlanProject(plan_, std::move(columns)));
}

DataFrame DataFrame::Filter(Expression predicate) const {
  return DataFrame(PlanFilter(plan_, std::move(predicate)));
}

DataFrame DataFrame::Limit(int64_t count) const { return DataFrame(PlanLimit(plan_, count)); }

const Schema& DataFrame::schema() const { return plan_->output.schema; }

ChangeMode DataFrame::change_mode() const { return plan_->output.change_mode; }

bool DataFrame::is_bounded() const { return plan_->output.bounded; }

void DataFrame::ExportSchema(ArrowSchema* out) const {
  Check(arrow::ExportSchema(*ToArrow(schema()), out));
}

std::string DataFrame::Explain(const Options& config) const {
  const JobConfig job = JobConfig::Parse(config);
  const std::string steps = tailrace::Explain(Optimize(plan_, job, /*peek=*/false));
  return job.name.empty() ? steps : fmt::format("Job {}\n{}", job.name, steps);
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

void ValidateConfig(const Options& config) { JobConfig::Parse(config); }

}  // namespace tailrace
