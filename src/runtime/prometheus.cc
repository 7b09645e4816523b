#include "runtime/prometheus.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "core/metric_catalog.h"
#include "core/text.h"
#include "runtime/page_server.h"

namespace tailrace {
namespace {

using MetricsByJob = std::map<std::string, std::shared_ptr<const Metrics>>;

constexpr std::string_view kMilliseconds = "_ms";

std::string Label(std::string_view name, std::string_view value) {
  return fmt::format(
      R"({}="{}")", name,
      ReplaceAll(ReplaceAll(ReplaceAll(value, "\\", R"(\\)"), "\"", R"(\")"), "\n", R"(\n)"));
}

std::string FamilyName(const MetricMeaning& meaning) {
  std::string name = "tailrace_" + ReplaceAll(meaning.name, ".", "_");
  if (name.ends_with(kMilliseconds)) {
    name = name.substr(0, name.size() - kMilliseconds.size()) + "_seconds";
  }
  return meaning.type == MetricType::kCounter ? name + "_total" : name;
}

std::string Heading(const MetricMeaning& meaning) {
  if (meaning.type == MetricType::kUntyped) return "";
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", FamilyName(meaning), meaning.help,
                     meaning.type == MetricType::kCounter ? "counter" : "gauge");
}

/// Version 0.0.4 of the text format, in which a family's lines must stand together.
std::string InTextFormat(const MetricsByJob& jobs) {
  std::map<std::string, std::string> families;
  for (const auto& [job, metrics] : jobs) {
    for (const auto& [name, step, value] : metrics->Samples()) {
      const MetricMeaning meaning = DescribeMetric(name);
      std::string labels = Label("job_name", job);  // Prometheus keeps "job" for itself.
      if (!step.name.empty()) labels += "," + Label(step.role, step.name);
      families.try_emplace(name, Heading(meaning)).first->second += fmt::format(
          "{}{{{}}} {}\n", FamilyName(meaning), labels,
          name.ends_with(kMilliseconds) ? fmt::to_string(static_cast<double>(value) / 1000)
                                        : fmt::to_string(value));
    }
  }
  std::string text;
  for (const auto& [name, lines] : families) text += lines;
  return text;
}

/// Held while an endpoint starts or stops, so that the next job never finds its port half closed.
std::mutex& OpeningMutex() {
  static auto* const mutex = new std::mutex;  // A job may outlive static objects.
  return *mutex;
}

}  // namespace

class PrometheusExport::Endpoint {
 public:
  explicit Endpoint(const MetricsAddress& address)
      : server_(address.host, address.port, "text/plain; version=0.0.4; charset=utf-8",
                [this] { return InTextFormat(Jobs()); }) {}

  /// Needs `OpeningMutex`.
  static std::shared_ptr<Endpoint> At(const MetricsAddress& address) {
    // By process, as a forked child has its parent's endpoints but not their threads.
    static auto* const open =
        new std::map<std::tuple<pid_t, std::string, int>, std::weak_ptr<Endpoint>>;
    std::weak_ptr<Endpoint>& known = (*open)[{getpid(), address.host, address.port}];
    auto endpoint = known.lock();
    if (!endpoint) known = endpoint = std::make_shared<Endpoint>(address);
    return endpoint;
  }

  /// Gives the name under which it is shown.
  std::string Add(const std::string& wanted, std::shared_ptr<const Metrics> metrics) {
    const std::scoped_lock lock(mutex_);
    std::string name = wanted;
    for (int number = 2; jobs_.contains(name); ++number)
      name = fmt::format("{} #{}", wanted, number);
    jobs_[name] = std::move(metrics);
    return name;
  }

  void Remove(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    jobs_.erase(name);
  }

 private:
  MetricsByJob Jobs() {
    const std::scoped_lock lock(mutex_);
    return jobs_;
  }

  std::mutex mutex_;
  MetricsByJob jobs_;
  /// Last, so that its thread ends first.
  PageServer server_;
};

PrometheusExport::PrometheusExport(const MetricsAddress& address, const std::string& job_name,
                                   std::shared_ptr<const Metrics> metrics) {
  const std::scoped_lock lock(OpeningMutex());
  endpoint_ = Endpoint::At(address);
  name_ = endpoint_->Add(job_name.empty() ? "unnamed" : job_name, std::move(metrics));
}

PrometheusExport::~PrometheusExport() {
  const std::scoped_lock lock(OpeningMutex());
  endpoint_->Remove(name_);
  endpoint_.reset();
}

}  // namespace tailrace
