#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hologres/codec/copy_decoder.h"
#include "hologres/session.h"
#include "postgres/client/copy_channel.h"

namespace tailrace::hologres {

/// SQL for a stored column, in the type that it is inferred as.
std::string SelectItem(const WireColumn& column);
std::string InLogicalPartitions(const LogicalPartitions& partitions);
/// Makes the session's text output exact and of one form.
inline std::string TextSettings() {
  return "set TimeZone = 'UTC';" + postgres::TextOutputSettings("set");
}

struct ShardQuery {
  /// The SELECT of the stored columns for the split's shards.
  ShardQuery(const Read& read, const Table& table, const Columns& columns, const ShardSplit& split);

  std::string sql;
  bool is_limited = false;
};

/// One COPY of a split's shards, giving batches of the stored columns.
class ShardScan {
 public:
  ShardScan(Session& session, const BoundPart& part, const ShardSplit& split);

  std::vector<ChangeBatch> Poll(Deadline deadline);
  bool finished() const { return channel_->finished(); }

 private:
  postgres::Lease connection_;
  std::unique_ptr<CopyDecoder> decoder_;
  std::unique_ptr<postgres::CopyChannel> channel_;
};

}  // namespace tailrace::hologres
