#include "maxcompute/read/read.h"

#include "core/fail.h"
#include "core/log.h"

namespace tailrace::maxcompute {

void Read::OnModified(const std::string& label, const std::string& cause) const {
  if (options.skips_modified) {
    LogWarning(
        fmt::format("{} Skipping what is unread of {}; the rows already read stay.", cause, label));
    return;
  }
  Fail(ErrorKind::kContinuity, "{} The rows read of {} may be outdated or incomplete. {}", cause,
       label,
       options.is_incremental()
           ? "Start again with a start_partition that reads it anew or lies past it, or set "
             "modified_table_operation='SKIP'."
           : "Run the job again.");
}

}  // namespace tailrace::maxcompute
