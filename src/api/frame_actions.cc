#include <array>

#include "core/cluster_config.h"
#include "core/fail.h"
#include "plan/explain.h"
#include "plan/graph.h"
#include "plan/optimizer.h"
#include "runtime/results.h"
#include "runtime/sink_driver.h"
#include "tailrace/data_frame.h"

namespace tailrace {
namespace {

ResultStream Start(const Plan& plan, const Options& options, bool peek) {
  const JobConfig config = JobConfig::Parse(options);
  return ResultStream(Results::Start(Optimize(plan, config, peek), config, peek));
}

bool Updates(const Plan& plan) {
  return plan && plan->output.change_mode != ChangeMode::kInsertOnly;
}

/// The last step that would revise its rows whatever it read, or else the first that does.
Plan OriginOfUpdates(Plan plan) {
  const auto* join = std::get_if<JoinStep>(&plan->step);
  if (std::holds_alternative<AggregateStep>(plan->step) ||
      std::holds_alternative<DeduplicateStep>(plan->step) ||
      (join != nullptr && (join->keeps_unmatched_left() || join->keeps_unmatched_right()))) {
    return plan;
  }
  if (Updates(plan->input)) return OriginOfUpdates(plan->input);
  return Updates(plan->right) ? OriginOfUpdates(plan->right) : plan;
}

/// If only the plan's updates are refused, the error also says where they come from.
void Validate(const Plan& plan, const Sink& sink) {
  WriteRequest inserts = RequestFor(plan);
  inserts.change_mode = ChangeMode::kInsertOnly;
  sink.Validate(inserts);
  try {
    sink.Validate(RequestFor(plan));
  } catch (const Error& error) {
    const Plan origin = OriginOfUpdates(plan);
    Fail(error.kind(), "{} The updates come from the step '{}'{}.", error.what(), Headline(*origin),
         origin->input ? ""
                       : ", which gives each as a new row with "
                         "binlog_change_log_mode='ALL_AS_APPEND_ONLY'");
  }
}

}  // namespace

std::string DataFrame::Explain(const Options& config) const {
  const JobConfig job = JobConfig::Parse(config);
  return tailrace::Explain(job, std::array{Optimize(plan_, job, /*peek=*/false)});
}

std::string DataFrame::ExplainWrite(const Destination& destination, const Options& config) const {
  return StatementSet().Add(*this, destination).Explain(config);
}

ReadPreview DataFrame::Preview(const Options& config, const std::stop_token& stop) const {
  const JobContext context{JobConfig::Parse(config), stop};
  const Plan plan = Optimize(plan_, context.config, /*peek=*/true);
  Names queries;
  int64_t rows = 0;
  for (const PlanNode* const node : NodesOf({&plan, 1})) {
    const auto* read = std::get_if<ReadStep>(&node->step);
    if (read == nullptr) continue;
    const ReadPreview preview = read->source->Preview(read->request, context);
    queries.push_back(preview.query);
    rows += preview.estimated_rows;
  }
  return {tailrace::Join(queries, ";\n"), rows};
}

ResultStream DataFrame::Execute(const Options& config) const {
  return Start(plan_, config, /*peek=*/false);
}

ResultStream DataFrame::Peek(const Options& config) const {
  return Start(plan_, config, /*peek=*/true);
}

WriteJob DataFrame::Write(const Destination& destination, const Options& config) const {
  return StatementSet().Add(*this, destination).Execute(config);
}

StatementSet& StatementSet::Add(DataFrame frame, Destination destination) {
  Validate(frame.plan(), *destination.sink());
  writes_.emplace_back(std::move(frame), std::move(destination));
  return *this;
}

std::string StatementSet::Explain(const Options& config) const {
  Writes writes;
  for (const auto& [frame, destination] : writes_) writes.Add(frame.plan(), destination.sink());
  return writes.Explain(JobConfig::Parse(config));
}

WriteJob StatementSet::Execute(const Options& config) const {
  if (writes_.empty()) Fail(ErrorKind::kInvalidArgument, "The statement set has no write to run.");
  Require(!TargetsCluster(config),
          "execution.target is remote, so start these writes with FlinkJob::Submit.");
  Writes writes;
  for (const auto& [frame, destination] : writes_) writes.Add(frame.plan(), destination.sink());
  return WriteJob(std::make_unique<SinkDriver>(std::move(writes), JobConfig::Parse(config)));
}

void ValidateConfig(const Options& config) { JobConfig::Parse(config); }

}  // namespace tailrace
