#include "core/job_config.h"

#include <sched.h>

#include "core/fail.h"
#include "core/option_reader.h"

namespace tailrace {
namespace {

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

JobConfig JobConfig::Parse(const Options& options) {
  constexpr int64_t kMaxParallelism = 32'768;  // Flink's own.
  OptionReader read(options);
  JobConfig config;
  config.parallelism = static_cast<int>(std::min(
      kMaxParallelism,
      read.Integer({"parallelism.default", "", "Most threads for one source."}, 1, UsableCores())));
  config.max_requests = std::min(
      kMaxParallelism, read.Integer({"tailrace.max-concurrent-requests", "",
                                     "Most requests at once for one MaxCompute read or write."},
                                    1, config.max_requests));
  config.name = read.Text({"pipeline.name", "", "Names the job."}, "");
  config.batch_mode =
      AsciiLower(read.Choice({"execution.runtime-mode", "", "Batch refuses endless plans."},
                             {"streaming", "batch", "automatic", "STREAMING", "BATCH", "AUTOMATIC"},
                             "streaming")) == "batch";
  const std::string zone =
      read.Text({"table.local-time-zone", "", "The zone of wall-clock times."}, "default");
  read.RejectUnknown();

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
