#include "runtime/monitor.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "core/arrays.h"
#include "core/overloaded.h"
#include "plan/graph.h"

namespace tailrace {
namespace {

constexpr const char* kSource = "source";
constexpr const char* kOperator = "operator";
constexpr const char* kSink = "sink";

/// What the first line of a description names, without what is done to it.
std::string SubjectOf(const Names& description) {
  const std::string& line = description.front();
  for (const std::string_view verb : {"Scan ", "Follow ", "Read ", "Write ", "Overwrite "}) {
    if (line.starts_with(verb)) return line.substr(verb.size());
  }
  return line;
}

std::string NameOf(const Step& step) {
  return std::visit<std::string>(
      Overloaded{
          [](const ReadStep& read) { return SubjectOf(read.source->Describe(read.request)); },
          [](const FilterStep&) { return "filter"; },
          [](const ProjectStep&) { return "select"; },
          [](const LimitStep&) { return "limit"; },
          [](const FirstChangesStep&) { return "limit"; },
          [](const LookupStep& lookup) {
            return "lookup " + SubjectOf(lookup.view.table->Describe(lookup.view.request));
          },
          [](const FunctionStep& call) { return "function " + call.name; },
          [](const AggregateStep&) { return "aggregate"; },
          [](const JoinStep&) { return "join"; },
          [](UnionStep) { return "union"; },
          [](const DeduplicateStep&) { return "drop duplicates"; },
          [](NormalizeStep) { return "add before-images"; },
          [](DropStraysStep) { return "drop strays"; },
          [](const RekeyStep&) { return "keep last row"; },
      },
      step);
}

class Namer {
 public:
  Metrics::Step operator()(const char* role, const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !taken_.emplace(role, name).second; ++number) {
      name = fmt::format("{} #{}", wanted, number);
    }
    return {role, std::move(name)};
  }

 private:
  std::set<std::pair<std::string, std::string>> taken_;
};

}  // namespace

std::shared_ptr<PrometheusExport> ExportMetrics(const JobContext& job) {
  const JobConfig& config = job.config;
  if (!config.metrics_address) return nullptr;
  return std::make_shared<PrometheusExport>(*config.metrics_address, config.name, job.metrics);
}

std::map<const PlanNode*, Metrics::Step> NameSteps(std::span<const Plan> plans) {
  Namer name;
  std::map<const PlanNode*, Metrics::Step> steps;
  for (const PlanNode* const node : NodesOf(plans)) {
    steps[node] = name(node->input ? kOperator : kSource, NameOf(node->step));
  }
  return steps;
}

std::vector<Metrics::Step> NameSinks(std::span<const std::shared_ptr<const Sink>> sinks) {
  Namer name;
  std::vector<Metrics::Step> steps;
  for (const auto& sink : sinks) steps.push_back(name(kSink, SubjectOf(sink->Describe())));
  return steps;
}

JobContext AsSeenBy(Metrics::Step step, JobContext job) {
  job.metrics = job.metrics->Of(std::move(step));
  return job;
}

Meter Meter::Before(Metrics& step) {
  if (step.step().role == kSink) return {step["sink.rows_received"], step["sink.bytes_received"]};
  return {step["operator.rows_in"], step["operator.bytes_in"]};
}

Meter Meter::After(Metrics& step) {
  if (step.step().role == kSource) return {step["source.rows_read"], step["source.bytes_read"]};
  return {step["operator.rows_out"], step["operator.bytes_out"]};
}

void Meter::Count(const ChangeBatch& batch) const {
  if (batch.num_rows() == 0) return;
  *rows_ += batch.num_rows();
  *bytes_ += RowSizer(*batch.rows())(0, batch.num_rows());
}

}  // namespace tailrace
