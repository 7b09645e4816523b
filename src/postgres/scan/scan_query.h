#pragma once

#include <string>

#include "postgres/split.h"

namespace tailrace::postgres {

/// SQL whose binary format is the column in its own.
std::string SelectItem(const WireColumn& column);

/// True if the role can ask for the table's rows by `ctid`.
bool HasRowAddresses(const Table& table);

struct ScanQuery {
  ScanQuery(const TableRead& read, const ScanSplit& split, const Connection& connection);

  std::vector<BoundColumn> columns;
  /// A SELECT whose columns are `columns`, each in its format.
  std::string sql;
  bool is_limited = false;
  /// True if running it again gives the same rows in the same order.
  bool is_repeatable = false;
};

/// Views need the role's search path, but it must not put other operators before the built-in.
constexpr const char* kBuiltInsFirst = R"(
    SELECT pg_catalog.set_config('search_path', pg_catalog.concat('pg_catalog,', path), true)
    FROM pg_catalog.current_setting('search_path') path
    WHERE pg_catalog.textlike(path, '%pg_catalog%');)";

/// Opens a transaction in which the role's settings cannot cut a scan short, and in `snapshot` if
/// that is not empty.
std::string BeginScan(const Connection& connection, std::string_view isolation,
                      const std::string& snapshot = {});

}  // namespace tailrace::postgres
