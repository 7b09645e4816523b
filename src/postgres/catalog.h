#pragma once

#include <cstdint>

#include "postgres/client/connection.h"
#include "postgres/table.h"

namespace tailrace::postgres {

/// Describes the one table that the quoted names in `readings` stand for. It takes no lock.
///
/// Columns and keys are cached for `cache_ttl`, and reused only while the catalogue rows that they
/// came from are unchanged. Where rows have no versions, `version` stands in for them.
Table DescribeTable(Connection& connection, const Names& readings, Duration cache_ttl,
                    std::string_view version = {});

/// What tells this database from all others, wherever it is reached. A standby shares it.
std::string IdentifyServer(Connection& connection);
/// Throws unless that is `identity`, or this is empty.
void CheckSameServer(Connection& connection, const std::string& identity);

struct TableSize {
  int64_t largest_member_pages = 0;
  int64_t total_pages = 0;
};

/// Waits for any exclusive lock on the table.
TableSize MeasureTable(Connection& connection, const Table& table);

}  // namespace tailrace::postgres
