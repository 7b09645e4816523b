#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/calendar.h"
#include "tailrace/options.h"

namespace tailrace {

struct CheckpointConfig {
  /// Absolute.
  std::string folder;
  /// The longest and the shortest time between the starts of two.
  std::chrono::milliseconds interval;
  std::chrono::milliseconds min_pause;
  /// The job goes on from its last checkpoint once a server that was lost is back.
  bool restarts = true;
  /// A sink that cannot tell a replayed row from a new one may write it twice.
  bool allows_duplicates = false;
};

/// What a job may pass over, where failing would meet the same cause in every run.
struct Tolerances {
  /// The file that takes bad rows.
  std::optional<std::string> dead_letter_path = std::nullopt;
  bool ignores_truncates = false;
  bool ignores_dropped_partitions = false;
};

struct MetricsAddress {
  std::string host;
  int port;
};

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
  std::optional<CheckpointConfig> checkpoints = std::nullopt;
  Tolerances tolerances = {};
  /// Where Prometheus can read the job's metrics.
  std::optional<MetricsAddress> metrics_address = std::nullopt;
  /// The settings that tune something that this engine does not have.
  std::vector<std::string> skipped = {};
};

}  // namespace tailrace
