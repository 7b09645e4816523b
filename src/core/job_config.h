#pragma once

#include <string>

#include "core/calendar.h"
#include "tailrace/options.h"

namespace tailrace {

/// The settings of one job, under Flink's keys.
struct JobConfig {
  static JobConfig Parse(const Options& options);

  int parallelism = 1;
  TimeZone time_zone;
  bool batch_mode = false;
  std::string name;
};

}  // namespace tailrace
