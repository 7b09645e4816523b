#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string>
#include <vector>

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
  /// How long a key's state outlives its last change.
  std::optional<std::chrono::milliseconds> state_ttl = std::nullopt;
  /// The most bytes that all operators together may keep.
  int64_t state_limit = std::numeric_limits<int64_t>::max();
  /// The settings that tune something that this engine does not have.
  std::vector<std::string> skipped = {};
};

}  // namespace tailrace
