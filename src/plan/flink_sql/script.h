#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connector/sink.h"
#include "plan/plan.h"

// A job's plans as Flink SQL. What Flink cannot run, or would get wrong, is refused.
namespace tailrace::flink_sql {

struct Script {
  /// For Flink's SQL client, and for people.
  std::string ToString() const;

  Options settings;
  /// Only the last one starts a job.
  Names statements;
  /// The values that asterisks stand for, so that the script cannot be run as it is.
  Names secrets;
};

struct Insert {
  Plan plan;
  std::shared_ptr<const Sink> sink;
};

/// Asked of a sink that gets updates and has no declared key.
using FindNeeds = std::function<SinkNeeds(const Sink&, const WriteRequest&)>;

Script WriteScript(const std::vector<Insert>& inserts, const Options& config,
                   const FindNeeds& find_needs);

/// One that ends in a query.
Script WriteScript(const Plan& plan, const Options& config);

}  // namespace tailrace::flink_sql
