#pragma once

#include <memory>
#include <string>

#include "core/job_config.h"
#include "core/metrics.h"

namespace tailrace {

/// Lets Prometheus read a job's metrics for as long as this lives. The jobs of one process share
/// the server at an address, which stops with the last of them.
class PrometheusExport {
 public:
  /// Throws if the address cannot be listened on.
  PrometheusExport(const MetricsAddress& address, const std::string& job_name,
                   std::shared_ptr<const Metrics> metrics);
  PrometheusExport(const PrometheusExport&) = delete;
  PrometheusExport& operator=(const PrometheusExport&) = delete;
  ~PrometheusExport();

 private:
  class Endpoint;

  std::shared_ptr<Endpoint> endpoint_;
  /// No other job there has it.
  std::string name_;
};

}  // namespace tailrace
