#include "core/job_config.h"

#include <sched.h>
#include <unistd.h>

#include <fstream>

#include "core/cluster_config.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/option_reader.h"
#include "core/units.h"

namespace tailrace {
namespace {

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// The machine's, or a container's share of it.
int64_t UsableMemory() {
  static const int64_t kBytes = [] {
    int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const char* const path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
    }
    return bytes;
  }();
  return kBytes;
}

void ReadStateOptions(OptionReader& read, JobConfig& config) {
  const auto ttl =
      ReadDuration(read, {"table.exec.state.ttl", "", "How long unchanged state is kept."}, "0");
  if (ttl.count() > 0) config.state_ttl = ttl;
  const OptionName limit{"tailrace.state.max-size", "", "Most memory for a job's state."};
  const int64_t given = ReadSize(read, limit, "4gb");
  config.state_limit = read.IsGiven(limit) ? given : UsableMemory() / 2;
}

std::optional<CheckpointConfig> ReadCheckpointOptions(OptionReader& read) {
  const auto folder = read.Text({"execution.checkpointing.dir", "", "Where a job saves itself."});
  Require(folder != "", "execution.checkpointing.dir is empty. Name a folder, or leave it unset.");
  if (!folder) read.SkipFromHere("execution.checkpointing.dir is not set");
  const CheckpointConfig config{
      .folder = folder ? AbsoluteLocalPath(*folder) : "",
      .interval = ReadDuration(read, {"execution.checkpointing.interval", "", ""}, "1 s"),
      .min_pause = ReadDuration(read, {"execution.checkpointing.min-pause", "", ""}, "10 ms"),
      .restarts = read.Choice({"restart-strategy.type", "", ""}, {"exponential-delay", "none"},
                              "exponential-delay") != "none",
      .allows_duplicates =
          read.Choice({"execution.checkpointing.mode", "", ""}, {"EXACTLY_ONCE", "AT_LEAST_ONCE"},
                      "EXACTLY_ONCE") == "AT_LEAST_ONCE",
  };
  read.SkipFromHere("");
  return folder ? std::optional(config) : std::nullopt;
}

Tolerances ReadTolerances(OptionReader& read) {
  const auto ignores = [&](std::string_view key) {
    return read.Choice({key, "", ""}, {"fail", "ignore"}, "fail") == "ignore";
  };
  const auto path = read.Text({"tailrace.dead-letter.path", "", "The file that takes bad rows."});
  Require(path != "", "tailrace.dead-letter.path is empty. Name a file, or leave it unset.");
  return {path ? std::optional(AbsoluteLocalPath(*path)) : std::nullopt,
          ignores("tailrace.on-truncate"), ignores("tailrace.on-dropped-partition")};
}

std::optional<MetricsAddress> ReadMetricsAddress(OptionReader& read) {
  constexpr int64_t kLastPort = 65'535;
  const auto port = read.Integer({"metrics.reporter.prom.port", "", "Where Prometheus reads."}, 1);
  Require(port <= kLastPort, "metrics.reporter.prom.port must be from 1 to {}.", kLastPort);
  if (!port) read.SkipFromHere("metrics.reporter.prom.port is not set");
  std::string host = read.Text({"metrics.reporter.prom.host", "", ""}, "127.0.0.1");
  read.SkipFromHere("");
  Require(!host.empty(), "metrics.reporter.prom.host is empty. For every interface, use 0.0.0.0.");
  if (!port) return std::nullopt;
  return MetricsAddress{std::move(host), static_cast<int>(*port)};
}

void ReadFlinksTuning(OptionReader& read) {
  read.SkipFromHere("batches size themselves");
  read.Flag({"table.exec.mini-batch.enabled", "", ""}, false);
  ReadDuration(read, {"table.exec.mini-batch.allow-latency", "", ""}, "0");
  read.Integer({"table.exec.mini-batch.size", "", ""}, -1, -1);
  read.SkipFromHere("a plan keeps the state that a right result needs");
  read.Choice({"table.exec.sink.upsert-materialize", "", ""}, {"AUTO", "NONE", "FORCE"}, "AUTO");
  read.Choice({"table.optimizer.non-deterministic-update.strategy", "", ""},
              {"IGNORE", "TRY_RESOLVE"}, "IGNORE");
  read.SkipFromHere("");
  Require(
      AsciiLower(read.Text({"table.exec.legacy-cast-behaviour", "", ""}, "disabled")) == "disabled",
      "table.exec.legacy-cast-behaviour can only be DISABLED. Use try_cast() where a value that "
      "does not convert should be NULL.");
}

}  // namespace

JobConfig JobConfig::Parse(const Options& options) {
  constexpr int64_t kMaxParallelism = 32'768;  // Flink's own.
  OptionReader read(WithoutClustersSettings(options));
  JobConfig config;
  ReadClusterUrl(read);
  config.parallelism = static_cast<int>(std::min(
      kMaxParallelism,
      read.Integer({"parallelism.default", "", "Most threads for one step."}, 1, UsableCores())));
  config.max_requests = std::min(
      kMaxParallelism, read.Integer({"tailrace.max-concurrent-requests", "",
                                     "Most requests at once for one MaxCompute read or write."},
                                    1, config.max_requests));
  config.name = read.Text({"pipeline.name", "", "Names the job."}, "");
  config.batch_mode = read.Choice({"execution.runtime-mode", "", "Batch refuses endless plans."},
                                  {"streaming", "batch", "automatic"}, "streaming") == "batch";
  const std::string zone =
      read.Text({"table.local-time-zone", "", "The zone of wall-clock times."}, "default");
  ReadStateOptions(read, config);
  config.checkpoints = ReadCheckpointOptions(read);
  config.tolerances = ReadTolerances(read);
  config.metrics_address = ReadMetricsAddress(read);
  ReadFlinksTuning(read);
  RejectUnknownSettings(read, options);
  config.skipped = read.skipped();

  const auto time_zone = zone == "default" ? TimeZone::Local() : TimeZone::Named(zone);
  if (!time_zone) {
    Fail(ErrorKind::kInvalidArgument,
         "table.local-time-zone cannot be '{}'. It takes a name such as Asia/Shanghai, UTC or "
         "GMT+08:00.",
         zone);
  }
  config.time_zone = *time_zone;
  return config;
}

}  // namespace tailrace
