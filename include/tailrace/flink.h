#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/data_frame.h"
#include "tailrace/export.h"

// The same frames on an Apache Flink session cluster, whose lib/ holds tailrace-flink.jar.
namespace tailrace {

/// The writes of one job.
using FlinkWrites = std::vector<std::pair<DataFrame, Destination>>;

/// True if `execution.target` is remote.
TAILRACE_EXPORT bool TargetsFlink(const Options& config);

/// The settings, the tables and the query, with secrets hidden. It opens no connection.
TAILRACE_EXPORT std::string ToFlinkSql(const DataFrame& frame, const Options& config = {});
/// The same for writes, as far as the declared keys tell.
TAILRACE_EXPORT std::string ToFlinkSql(const FlinkWrites& writes, const Options& config = {});

/// A job on the cluster that `rest.address` and `rest.port` name. It runs on when this is
/// destroyed. Thread-safe. `stop` interrupts a call, and leaves the job as it is.
class TAILRACE_EXPORT FlinkJob {
 public:
  /// Returns once the cluster has taken the job. A secret must be a `${secret_values...}`
  /// reference.
  static FlinkJob Submit(const FlinkWrites& writes, const Options& config,
                         const std::stop_token& stop = {});
  /// One that was submitted earlier, perhaps by another process.
  FlinkJob(const std::string& id, const Options& config);

  const std::string& id() const;

  /// Waits until it runs and its sources have fixed where they start. A job that fails before that
  /// is cancelled, as Flink would restart it for ever, and its failure is thrown.
  void WaitUntilStarted(const std::stop_token& stop = {}) const;

  /// Waits until it has ended, and throws its failure. It also throws, and leaves the job alone, if
  /// each restart meets a failure that will not pass. False if the time ran out first.
  bool Wait(std::chrono::milliseconds timeout = std::chrono::milliseconds::max(),
            const std::stop_token& stop = {}) const;

  /// Ends it with a savepoint below `folder`, and gives the value for
  /// `execution.state-recovery.path`. The folder is by default that of the settings, or else the
  /// cluster's. A job that has ended, or that takes no checkpoints, gives nothing; so does one
  /// whose savepoint is not done in time.
  std::optional<std::string> Stop(
      const std::optional<std::string>& folder = std::nullopt,
      std::chrono::milliseconds timeout = std::chrono::milliseconds::max(),
      const std::stop_token& stop = {}) const;

  /// Stops it at once, and waits for that. What was written stays.
  void Cancel(const std::stop_token& stop = {}) const;

  /// Figures under the names of a local job's. They are as old as the cluster's, some seconds.
  std::map<std::string, int64_t> metrics(const std::stop_token& stop = {}) const;

 private:
  struct Address;

  std::shared_ptr<const Address> address_;
};

}  // namespace tailrace
