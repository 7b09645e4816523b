#pragma once

#include "postgres/client/connection.h"
#include "postgres/table.h"

// DDL after which the rows that were read no longer go with those to come.
namespace tailrace::postgres {

constexpr std::string_view kStartAgain = "Start the job again from a new snapshot.";

/// Throws if the table is gone, or another has its name.
Table DescribeAgain(Connection& connection, const Table& before, Duration cache_ttl);

/// Throws if one of these columns is gone, or its values have changed their meaning.
void CheckSameColumns(const Table& before, const Table& now, const Names& columns);

}  // namespace tailrace::postgres
