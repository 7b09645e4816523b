#include "hologres/query.h"

#include "postgres/push_down.h"

namespace tailrace::hologres {

using postgres::QuoteIdentifier;
using postgres::Scalar;

std::string SelectItem(const WireColumn& column) {
  std::string name = QuoteIdentifier(column.declared.name);
  if (const int length = PaddedLength(column.source))
    return fmt::format("rpad({0}::text, {1}) AS {0}", name, length);
  const bool as_text =
      column.source.scalar == Scalar::kOther || column.source.scalar == Scalar::kJsonb;
  return as_text ? fmt::format("{0}::text AS {0}", name) : name;
}

std::string InLogicalPartitions(const LogicalPartitions& partitions) {
  Names alternatives;
  for (const Names& values : partitions.values) {
    Names matches;
    for (size_t i = 0; i < values.size(); ++i) {
      matches.push_back(fmt::format("{} = {}", QuoteIdentifier(partitions.columns[i]),
                                    postgres::QuoteLiteral(values[i])));
    }
    alternatives.push_back(Join(matches, " AND "));
  }
  return fmt::format("({})", Join(alternatives, " OR "));
}

std::string TextSettings() { return "set TimeZone = 'UTC';" + postgres::TextOutputSettings("set"); }

ShardQuery::ShardQuery(const Read& read, const Table& table, const Columns& columns,
                       const ShardSplit& split) {
  Names conditions;
  if (read.options.scan.push_filters) {
    conditions = TranslateFilters(read.request.filters, columns.requested,
                                  postgres::TextComparisons::kEquality);
  }
  is_limited = read.request.limit && conditions.size() == read.request.filters.size();
  if (split.end_shard > 0) {
    Names shards;
    for (int shard = split.shard; shard < split.end_shard; ++shard)
      shards.push_back(std::to_string(shard));
    conditions.insert(conditions.begin(), fmt::format("hg_shard_id in ({})", Join(shards, ",")));
  }
  if (!table.restriction.empty()) conditions.push_back(table.restriction);
  if (const auto& partitions = read.hologres.logical_partitions; !partitions.columns.empty()) {
    conditions.push_back(InLogicalPartitions(partitions));
  }
  Names items;
  for (const WireColumn& column : columns.stored) items.push_back(SelectItem(column));
  sql = fmt::format("SELECT {} FROM {}", Join(items), table.root().name);
  if (!conditions.empty()) sql += " WHERE " + Join(conditions, " AND ");
  if (is_limited) sql += fmt::format(" LIMIT {}", read.request.limit.value());
}

}  // namespace tailrace::hologres
