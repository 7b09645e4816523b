#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "remote/rest_client.h"

namespace tailrace::remote {

/// What the job's tasks count, under the names of a local job's metrics. `job` is the answer to
/// `path`.
std::map<std::string, int64_t> ReadTaskMetrics(RestClient& client, const std::string& path,
                                               const Json& job);

/// True once the cluster's figures show that each source has fixed where it starts.
bool HaveSourcesStarted(RestClient& client, const std::string& path, const Json& job);

}  // namespace tailrace::remote
