#pragma once

#include <optional>
#include <string>

#include "core/option_reader.h"

// The settings that send a job to a Flink cluster, and those that go with it.
namespace tailrace {

/// True if `execution.target` is remote.
bool TargetsCluster(const Options& config);

/// Of the cluster's REST API; nothing if no address is set.
std::optional<std::string> ReadClusterUrl(OptionReader& read);

/// The settings that Flink reads for each job, as opposed to once for the cluster.
bool IsFlinksJobSetting(std::string_view key);

/// What is left for a job that runs in this process, such as that of `show()`.
Options WithoutClustersSettings(Options config);

/// As `RejectUnknown`, but it also says how a setting of Flink's can be given.
void RejectUnknownSettings(const OptionReader& read, const Options& config);

}  // namespace tailrace
