#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "hologres/read.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// What Hologres keeps of a stored table beside PostgreSQL's catalogue.
struct Properties {
  /// Changes when the table is truncated or rebuilt, which discards its binlog.
  int64_t table_id = 0;
  int64_t schema_version = 0;
  int shards = 0;
  bool has_binlog = false;
  bool is_column_store = false;
  int64_t binlog_ttl_micros = 0;
  std::optional<int64_t> created_micros;
  Names logical_partition_columns;

  bool operator==(const Properties&) const = default;
};

/// By quoted name. Views and foreign tables have none.
std::map<std::string, Properties> ReadProperties(Connection& connection,
                                                 const std::vector<PartName>& tables);
/// Of the table and each of its partitions.
std::map<std::string, Properties> ReadMemberProperties(Connection& connection, const Table& table);

/// The quoted names of those that are partitions now.
std::set<std::string> FindAttached(Connection& connection, const std::vector<PartName>& tables);

/// A table that has shards of its own: an ordinary one, or one partition.
struct Part {
  Table table;
  Properties properties;
};

// In these, each column's inferred type is the one that it is sent as, and a type that only the
// server can spell is `kOther`.
/// The table that the user named.
Table DescribeRoot(Connection& connection, const Read& read);

/// The same on a server of either kind.
Table DescribeEither(Connection& connection, const Read& read);

Part DescribePart(Connection& connection, const Read& read, const PartName& part);

/// Brings this connection's front end up to date with DDL that another has run.
void CatchUpWithDdl(Connection& connection, const std::string& table);

/// Microseconds since 1970.
int64_t ServerTime(Connection& connection);

}  // namespace tailrace::hologres
