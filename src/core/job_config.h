#pragma once

#include <string>

#include "core/calendar.h"
#include "tailrace/options.h"

namespace tailrace {

/// The settings of one job, under Flink's keys.
struct JobConfig {
  static JobConfig Parse(const Options& options);

  int parallelism = 1;
  /// Of one read or write, to a service that limits the speed of each.
  int64_t max_requests = 32;
  TimeZone time_zone;
  bool batch_mode = false;
  std::string name;
};

}  // namespace tailrace
