#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/export.h"
#include "tailrace/options.h"

// Tables as a catalogue has them. In each function, `connector` is "hologres", which serves
// PostgreSQL too, or "odps"; `options` are those of its reader; and `stop` interrupts the wait.
namespace tailrace {

struct ColumnDescription {
  std::string name;
  /// As a reader infers it.
  DataType type;
  /// As the server spells it; empty if no server has the column.
  std::string stored_type = {};
  bool is_generated = false;
};

struct TableDescription {
  /// "PostgreSQL", "Hologres" or "MaxCompute"; empty if no server has the table.
  std::string server = {};
  std::string database = {};
  std::string schema = {};
  std::string name = {};
  std::vector<ColumnDescription> columns = {};
  std::vector<std::string> primary_key = {};
  /// Those of `columns` that name a MaxCompute table's partitions.
  std::vector<std::string> partition_columns = {};
  /// The same at every address of the table, and in a physical copy of its database. Except on
  /// MaxCompute, a table that is made anew gets another.
  std::string identity = {};
  /// Names the table and each of its partitions, for as long as its server runs. Two tables that
  /// share one of these share rows.
  std::vector<std::string> parts = {};
};

TAILRACE_EXPORT TableDescription DescribeTable(const std::string& connector, const Options& options,
                                               const std::stop_token& stop = {});

/// Creates a table with the columns, key and partitions of `model`, and gives the statement that it
/// ran. A column keeps its stored type where the server has that.
TAILRACE_EXPORT std::string CreateTable(const std::string& connector, const Options& options,
                                        const TableDescription& model,
                                        const std::stop_token& stop = {});

/// Deletes every row. On PostgreSQL and Hologres, streams of the table see each go. Refused if
/// that would change another table: through a view, or by a foreign key's action.
TAILRACE_EXPORT void EmptyTable(const std::string& connector, const Options& options,
                                const std::stop_token& stop = {});

/// Throws what `EmptyTable` would refuse with, and deletes nothing.
TAILRACE_EXPORT void CheckMayEmptyTable(const std::string& connector, const Options& options,
                                        const std::stop_token& stop = {});

}  // namespace tailrace
