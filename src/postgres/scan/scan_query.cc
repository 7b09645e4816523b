#include "postgres/scan/scan_query.h"

#include "postgres/push_down.h"

namespace tailrace::postgres {
namespace {

std::string SelectItem(const BoundColumn& column, const ScanSplit& split) {
  if (!column.metadata) return postgres::SelectItem(column.wire);
  return QuoteLiteral(MetadataText(*column.metadata, split.table, split.origin, RowKind::kInsert));
}

}  // namespace

std::string SelectItem(const WireColumn& column) {
  std::string name = QuoteIdentifier(column.declared.name);
  if (column.format == Format::kBinary) return name;
  // A cast to text would differ from what a stream sends, and IS NULL looks inside composites.
  return fmt::format("CASE pg_catalog.num_nulls({0}) WHEN 0 THEN pg_catalog.concat({0}) END", name);
}

bool HasRowAddresses(const Table& table) {
  const auto is_stored = [](const Member& member) {
    return member.kind != relkind::kView && member.kind != relkind::kForeign;
  };
  return table.system_columns_readable && std::ranges::all_of(table.members, is_stored);
}

ScanQuery::ScanQuery(const TableRead& read, const ScanSplit& split, const Connection& connection)
    : columns(read.Bind(split.table)) {
  const Table& table = split.table;
  const ReadRequest& request = read.request;
  Names conditions;
  if (read.options.scan.push_filters)
    conditions = TranslateFilters(request.filters, columns, TextComparisonsOf(connection));
  is_limited = request.limit && conditions.size() == request.filters.size();
  if (!table.restriction.empty()) conditions.push_back(table.restriction);
  if (!split.range_condition.empty()) conditions.push_back(split.range_condition);
  // With a condition on `ctid` and none that an index could serve, rows come in page order.
  is_repeatable = !split.snapshot.empty() && conditions.empty() && !table.row_security &&
                  HasRowAddresses(table);

  if (is_repeatable || split.pages.first > 0) {
    conditions.push_back(fmt::format("ctid >= '({},0)'", split.pages.first));
  }
  if (split.pages.end > 0) conditions.push_back(fmt::format("ctid < '({},0)'", split.pages.end));
  if (!split.snapshot.empty() && table.system_columns_readable &&
      (table.members.size() > 1 || table.root().kind == relkind::kPartitioned)) {
    // The planner sees partitions that were attached after the snapshot. Without the coalesce, it
    // would weigh each of the list for each partition.
    conditions.push_back(fmt::format("coalesce(tableoid = ANY ({}), false)", table.MemberOids()));
  }

  Names items;
  for (const BoundColumn& column : columns) items.push_back(SelectItem(column, split));
  sql = fmt::format("SELECT {} FROM {}", Join(items), table.root().name);
  if (!conditions.empty()) sql += " WHERE " + Join(conditions, " AND ");
  if (is_limited) sql += fmt::format(" LIMIT {}", request.limit.value());
}

std::string BeginScan(const Connection& connection, std::string_view isolation,
                      const std::string& snapshot) {
  std::string sql = fmt::format("BEGIN ISOLATION LEVEL {} READ ONLY;", isolation);
  if (!snapshot.empty()) sql += fmt::format("SET TRANSACTION SNAPSHOT {};", QuoteLiteral(snapshot));
  if (connection.server_version() >= 170'000) sql += "SET LOCAL transaction_timeout = 0;";
  sql += "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;";
  return sql + kBuiltInsFirst;
}

}  // namespace tailrace::postgres
