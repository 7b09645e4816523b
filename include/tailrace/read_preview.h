#pragma once

#include <cstdint>
#include <string>

namespace tailrace {

/// How a server would answer a job.
struct ReadPreview {
  std::string query;
  int64_t estimated_rows = 0;
};

}  // namespace tailrace
