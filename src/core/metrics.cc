#include "core/metrics.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "core/metric_catalog.h"

namespace tailrace {

struct Metrics::Figures {
  struct Figure {
    Counter count;
    std::function<int64_t()> read;
  };

  Figure& At(const std::string& name, const Step& step) {
    return by_name[{name, step.role, step.name}];
  }

  std::mutex mutex;
  std::map<std::tuple<std::string, std::string, std::string>, Figure> by_name;
};

Metrics::Metrics() : figures_(std::make_shared<Figures>()) {}

std::shared_ptr<Metrics> Metrics::Of(Step step) const {
  auto metrics = std::make_shared<Metrics>(*this);
  metrics->step_ = std::move(step);
  return metrics;
}

Counter& Metrics::operator[](const std::string& name) {
  const std::scoped_lock lock(figures_->mutex);
  return figures_->At(name, step_).count;
}

void Metrics::Watch(const std::string& name, std::function<int64_t()> read) {
  const std::scoped_lock lock(figures_->mutex);
  figures_->At(name, step_).read.swap(read);
}

std::vector<Metrics::Sample> Metrics::Samples() const {
  std::vector<Sample> samples;
  std::vector<std::function<int64_t()>> reads;
  {
    const std::scoped_lock lock(figures_->mutex);
    for (const auto& [key, figure] : figures_->by_name) {
      const auto& [name, role, step] = key;
      samples.push_back({name, {role, step}, figure.count});
      reads.push_back(figure.read);
    }
  }
  // Unlocked, as one may take a lock whose holder is asking for a counter.
  for (size_t i = 0; i < samples.size(); ++i) {
    if (reads[i]) samples[i].value = reads[i]();
  }
  return samples;
}

std::map<std::string, int64_t> Metrics::Read() const {
  std::map<std::string, int64_t> values;
  for (const auto& [name, step, value] : Samples()) {
    if (!step.name.empty()) values[name + '[' + step.name + ']'] += value;
    const MetricTotal total = DescribeMetric(name).total;
    if (total == MetricTotal::kSum) values[name] += value;
    if (total == MetricTotal::kMost) values[name] = std::max(values[name], value);
  }
  return values;
}

}  // namespace tailrace
