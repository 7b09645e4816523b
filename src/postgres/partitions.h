#pragma once

#include <map>

#include "postgres/client/connection.h"
#include "postgres/table.h"

namespace tailrace::postgres {

struct PartitionBound {
  /// A list partition's values, or a range partition's lower bound.
  Names values;
  /// In SQL, true of exactly its rows.
  std::string condition;
};

/// For each partition directly under the table.
std::map<Oid, PartitionBound> ReadPartitionBounds(Connection& connection, const Table& table);

/// Narrows the table to the partitions that hold these values, or to all present ones if there are
/// none. A value is bare, or follows the partition column's name and "=".
void FixPartitions(Connection& connection, const Names& values, Table& table);

/// Narrows `now` to the partitions that `fixed` was narrowed to, and what lies under them.
void KeepPartitionsOf(const Table& fixed, Table& now);

/// True if the partition was created as one, and so had no rows before.
bool WasBornAPartition(Connection& connection, Oid partition);

}  // namespace tailrace::postgres
