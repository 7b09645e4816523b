#include "maxcompute/read/read.h"

#include "core/fail.h"
#include "core/log.h"

namespace tailrace::maxcompute {

namespace {

Removal FindRemoval(Client& client, const Table& table, const Names& partition) {
  const auto now = FindPartition(client, table, partition);
  if (!now) return Removal::kDroppedPartition;
  return now->is_empty() ? Removal::kTruncate : Removal::kNone;
}

}  // namespace

Removal Read::OnModified(Client& client, const Table& table, const Names& partition,
                         const std::string& cause) const {
  const std::string label = table.Label(partition);
  // One session of the Storage API reads all partitions.
  const bool may_skip = !options.is_dimension && !options.uses_storage_api;
  const Removal removal = may_skip ? FindRemoval(client, table, partition) : Removal::kNone;
  if (Ignores(context, removal)) return removal;
  if (may_skip && options.skips_modified) {
    LogWarning(
        fmt::format("{} Skipping what is unread of {}; the rows already read stay.", cause, label));
    return Removal::kNone;
  }
  std::string remedy = options.is_incremental()
                           ? "Start again with a start_partition that reads it anew or lies past it"
                           : "Run the job again";
  if (may_skip) remedy += ", or set modified_table_operation='SKIP'";
  if (removal != Removal::kNone) remedy += ", or " + HowToIgnore(removal);
  Fail(ErrorKind::kContinuity, "{} The rows read of {} may be outdated or incomplete. {}.", cause,
       label, remedy);
}

}  // namespace tailrace::maxcompute
