#include "remote/job_metrics.h"

#include <fmt/format.h>

#include "core/metric_catalog.h"
#include "core/text.h"

namespace tailrace::remote {
namespace {

/// The connectors' gauges are "OPERATOR.tailrace.sink_rows_written" and so on.
std::optional<MetricMeaning> MeaningOf(const std::string& id) {
  constexpr std::string_view kGroup = ".tailrace.";
  const size_t group = id.rfind(kGroup);
  if (group == std::string::npos) return std::nullopt;
  const std::string flat = id.substr(group + kGroup.size());
  std::string dotted = flat;
  if (const size_t first = flat.find('_'); first != std::string::npos) dotted[first] = '.';
  for (const std::string& name : {flat, dotted}) {
    const MetricMeaning meaning = DescribeMetric(name);
    if (meaning.type != MetricType::kUntyped && meaning.total != MetricTotal::kNone) return meaning;
  }
  return std::nullopt;
}

void AddTasks(RestClient& client, const std::string& path, std::map<std::string, int64_t>& totals) {
  Names wanted;
  for (const Json& metric : client.Get(path)) {
    if (MeaningOf(metric.at("id"))) wanted.push_back(metric.at("id"));
  }
  // A few at a time, as Flink limits a request's line to 4 kB.
  constexpr ptrdiff_t kPerRequest = 16;
  for (auto next = wanted.begin(); next != wanted.end();) {
    const auto first = std::exchange(next, next + std::min(kPerRequest, wanted.end() - next));
    for (const Json& metric : client.Get(path, {{"get", Join({first, next}, ",")}})) {
      const MetricMeaning meaning = MeaningOf(metric.at("id")).value();
      int64_t& total = totals[std::string(meaning.name)];
      total = meaning.total == MetricTotal::kSum ? total + metric.at("sum").get<int64_t>()
                                                 : std::max(total, metric.at("max").get<int64_t>());
    }
  }
}

}  // namespace

std::map<std::string, int64_t> ReadTaskMetrics(RestClient& client, const std::string& path,
                                               const Json& job) {
  std::map<std::string, int64_t> totals;
  for (const Json& vertex : job.at("vertices")) {
    const std::string id = vertex.at("id");
    AddTasks(client, fmt::format("{}/vertices/{}/subtasks/metrics", path, id), totals);
  }
  for (const Json& metric : client.Get(path + "/metrics", {{"get", "numRestarts"}})) {
    totals["restarts"] = ParseNumber<int64_t>(metric.at("value").get<std::string>()).value_or(0);
  }
  return totals;
}

bool HaveSourcesStarted(RestClient& client, const std::string& path, const Json& job) {
  bool is_known = false;
  for (const Json& vertex : job.at("vertices")) {
    const std::string own = fmt::format("{}/vertices/{}", path, vertex.at("id").get<std::string>());
    is_known = is_known || !client.Get(own + "/subtasks/metrics").empty();
    // A source that had ended before a savepoint gets a coordinator that never starts.
    if (vertex.at("status") == "FINISHED") continue;
    const std::string coordinators = own + "/jm-operator-metrics";
    for (const Json& metric : client.Get(coordinators)) {
      const std::string id = metric.at("id");
      if (!id.ends_with(".tailrace.source_is_starting")) continue;
      if (client.Get(coordinators, {{"get", id}}).at(0).at("value") != "0") return false;
    }
  }
  return is_known;
}

}  // namespace tailrace::remote
