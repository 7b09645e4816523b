#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "connector/sink.h"
#include "plan/plan.h"
#include "runtime/prometheus.h"

// What a running job shows of itself.
namespace tailrace {

/// Null unless the job's settings ask for it.
std::shared_ptr<PrometheusExport> ExportMetrics(const JobContext& job);

/// Each name is the same in every run of a program, and no two of a role are equal.
std::map<const PlanNode*, Metrics::Step> NameSteps(std::span<const Plan> plans);
std::vector<Metrics::Step> NameSinks(std::span<const std::shared_ptr<const Sink>> sinks);

/// The same job, as one step sees it.
JobContext AsSeenBy(Metrics::Step step, JobContext job);

/// Counts the changes that pass one place. Thread-safe.
class Meter {
 public:
  /// For what enters an operator or a sink, and what leaves a source or an operator.
  static Meter Before(Metrics& step);
  static Meter After(Metrics& step);

  void Count(const ChangeBatch& batch) const;

 private:
  Meter(Counter& rows, Counter& bytes) : rows_(&rows), bytes_(&bytes) {}

  Counter* rows_;
  Counter* bytes_;
};

}  // namespace tailrace
