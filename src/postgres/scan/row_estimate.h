#pragma once

#include <cstdint>

#include "postgres/table_read.h"

namespace tailrace::postgres {

/// How many rows a scan will give, by the server's statistics. Zero if it has none, or may leave
/// rows out. Unlike EXPLAIN, this takes no lock on the table.
int64_t EstimateRows(Connection& connection, const TableRead& read, const Table& table);

}  // namespace tailrace::postgres
