#pragma once

#include <string>

#include "hologres/columns.h"
#include "hologres/split.h"

// The SQL by which scans and lookups ask for rows.
namespace tailrace::hologres {

/// SQL for a stored column, in the type that it is inferred as.
std::string SelectItem(const WireColumn& column);
std::string InLogicalPartitions(const LogicalPartitions& partitions);
/// Makes the session's text output exact and of one form.
std::string TextSettings();

struct ShardQuery {
  /// The SELECT of the stored columns for the split's shards.
  ShardQuery(const Read& read, const Table& table, const Columns& columns, const ShardSplit& split);

  std::string sql;
  bool is_limited = false;
};

}  // namespace tailrace::hologres
