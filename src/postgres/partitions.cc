#include "postgres/partitions.h"

#include <set>

#include "core/calendar.h"

namespace tailrace::postgres {
namespace {

/// The constants in the first parentheses, as of "FOR VALUES IN ('a', 2)".
Names ValuesIn(std::string_view bound) {
  const size_t open = bound.find('(');
  if (open == std::string_view::npos) return {};
  Names values(1);
  bool quoted = false;
  for (size_t i = open + 1; i < bound.size() && (quoted || bound[i] != ')'); ++i) {
    if (bound[i] == '\'') {
      quoted = !quoted;
      if (quoted && bound[i - 1] == '\'') values.back() += '\'';
    } else if (!quoted && bound[i] == ',') {
      values.emplace_back();
    } else if (quoted || bound[i] != ' ') {
      values.back() += bound[i];
    }
  }
  return values;
}

bool Holds(const PartitionBound& bound, const std::string& value) {
  // Dates are often typed without their dashes.
  return std::ranges::any_of(bound.values, [&](const std::string& own) {
    return own == value || (ParseDate(own) && ReplaceAll(own, "-", "") == value);
  });
}

void KeepBranches(std::set<Oid> kept, Table& table) {
  for (size_t before = 0; before != kept.size();) {
    before = kept.size();
    for (const Member& member : table.members) {
      if (kept.contains(member.parent)) kept.insert(member.oid);
    }
  }
  std::erase_if(table.members, [&](const Member& member) {
    return member.parent != 0 && !kept.contains(member.oid);
  });
  table.has_fixed_partitions = true;
}

}  // namespace

std::map<Oid, PartitionBound> ReadPartitionBounds(Connection& connection, const Table& table) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(SET LOCAL DateStyle = ISO; SET LOCAL standard_conforming_strings = on;
         SELECT c.oid, pg_get_expr(relpartbound, c.oid), pg_get_partition_constraintdef(c.oid)
         FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = {})",
      table.root().oid));
  std::map<Oid, PartitionBound> bounds;
  for (Rows::Row row : rows) {
    const auto oid = row.Number<Oid>();
    bounds[oid] = {ValuesIn(row.Text()), row.Text()};
  }
  return bounds;
}

void FixPartitions(Connection& connection, const Names& values, Table& table) {
  if (table.root().kind != relkind::kPartitioned) {
    Fail(ErrorKind::kSetup,
         "{} has no physical partitions. Leave partition_binlog_mode out; logical partitions are "
         "chosen with the source.binlog.logical-partition-filter options.",
         table.label());
  }
  const auto bounds = ReadPartitionBounds(connection, table);
  const auto find = [&](const std::string& value) {
    return std::ranges::find_if(bounds, [&](const auto& one) { return Holds(one.second, value); });
  };
  const Rows key = connection.QueryCatalog(fmt::format(
      "SELECT attname FROM pg_partitioned_table JOIN pg_attribute ON attrelid = partrelid "
      "AND attnum = partattrs[0] WHERE partrelid = {}",
      table.root().oid));
  const std::string prefix = key.empty() ? "=" : key[0].Text() + "=";

  std::set<Oid> kept;
  Names conditions;
  for (const std::string& value : values) {
    auto found = find(value);
    if (found == bounds.end() && value.starts_with(prefix))
      found = find(value.substr(prefix.size()));
    if (found == bounds.end()) {
      Fail(ErrorKind::kNotFound,
           "{} has no partition for '{}'. Each of partition_values_to_read is a value that a "
           "partition lists or starts at, alone or after '{}'.",
           table.label(), value, prefix);
    }
    if (kept.insert(found->first).second) conditions.push_back(found->second.condition);
  }
  if (values.empty()) {
    for (const auto& [oid, bound] : bounds) kept.insert(oid);
  } else {
    table.restriction = fmt::format("({})", Join(conditions, " OR "));
  }
  KeepBranches(std::move(kept), table);
}

void KeepPartitionsOf(const Table& fixed, Table& now) {
  std::set<Oid> kept;
  for (const Member& member : fixed.members) {
    if (member.parent == fixed.root().oid) kept.insert(member.oid);
  }
  KeepBranches(std::move(kept), now);
}

// ATTACH updates each column's catalogue row. So it never ran if one of them is still from the
// command that made the system columns' rows.
bool WasBornAPartition(Connection& connection, Oid partition) {
  return !connection
              .QueryCatalog(fmt::format(
                  R"(SELECT FROM pg_attribute own, pg_attribute system
                     WHERE own.attrelid = {0} AND own.attinhcount > 0
                       AND system.attrelid = {0} AND system.attnum = -1
                       AND own.xmin = system.xmin AND own.cmin = system.cmin)",
                  partition))
              .empty();
}

}  // namespace tailrace::postgres
