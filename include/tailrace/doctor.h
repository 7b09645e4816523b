#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/options.h"

namespace tailrace {

enum class TableUse : uint8_t { kChanges, kScan, kWrite };

struct Finding {
  enum class Status : uint8_t {
    kOk,
    kWarning,  ///< A job would run.
    kFailed,
  };

  /// What was looked at, such as "login" or "replica identity".
  std::string check;
  Status status = Status::kOk;
  std::string detail = {};
  /// SQL that mends it, where there is any.
  std::vector<std::string> statements = {};
};

/// Makes the checks that a job makes as it starts, and goes on after one fails. It changes nothing.
/// `connector` is "hologres" or "odps", with its reader's `options`. No `columns` means all.
TAILRACE_EXPORT std::vector<Finding> Diagnose(const std::string& connector, const Options& options,
                                              TableUse use = TableUse::kChanges,
                                              const std::vector<std::string>& columns = {},
                                              const std::stop_token& stop = {});

}  // namespace tailrace
