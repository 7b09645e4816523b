#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "maxcompute/client/client.h"
#include "maxcompute/types.h"

namespace tailrace::maxcompute {

/// A partition or, with no values, the whole of a table that has none.
struct Partition {
  bool is_empty() const { return bytes == 0 && rows <= 0; }

  /// One for each level.
  Names values;
  /// When its data last changed, in seconds since 1970.
  int64_t modified_at = 0;
  /// Negative if unknown.
  int64_t bytes = -1;
  int64_t rows = -1;
  /// True if it changed within the last second, so that `modified_at` may not show the next change.
  bool is_fresh = false;
};

struct Table {
  /// As "ds=1,hh=2", for any leading levels.
  std::string Spell(const Names& values, std::string_view separator = ",") const;
  /// "shop.orders, partition ds=1,hh=2".
  std::string Label(const Names& values) const;

  std::string label;
  std::vector<Column> columns;
  std::vector<Column> partition_columns;
  Partition whole;
};

/// The data columns, and then the partition columns.
std::vector<Column> AllColumns(const Table& table);

/// Throws unless a session, which has `columns`, has the table's data columns with their types.
void CheckColumnsAreAmong(const Table& table, const std::vector<Column>& columns);

/// Throws for a view.
Table DescribeTable(Client& client);

/// The key of a Delta table within each partition; empty for any other table.
Names FindPrimaryKey(Client& client);

/// Those whose leading values are `prefix`, in the order of their values as text, without sizes.
std::vector<Partition> ListPartitions(Client& client, const Table& table, const Names& prefix);

/// As it is now, with its size; nothing if it is gone.
std::optional<Partition> FindPartition(Client& client, const Table& table, const Names& values);

/// From the list that tables and the Tunnel's sessions have.
std::vector<Column> ParseColumns(const nlohmann::json& columns);

}  // namespace tailrace::maxcompute
