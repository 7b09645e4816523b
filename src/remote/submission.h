#pragma once

#include <stop_token>
#include <string>

#include "plan/flink_sql/script.h"

namespace tailrace::remote {

/// Has the cluster plan and start the script's job, and gives its id.
std::string Submit(const flink_sql::Script& script, const std::string& url,
                   const std::stop_token& stop);

}  // namespace tailrace::remote
