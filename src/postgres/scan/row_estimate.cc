#include "postgres/scan/row_estimate.h"

namespace tailrace::postgres {

int64_t EstimateRows(Connection& connection, const TableRead& read, const Table& table) {
  const bool is_filtered = read.options.scan.push_filters && !read.request.filters.empty();
  if (is_filtered || read.request.limit || !table.restriction.empty() || table.row_security)
    return 0;
  const Rows found = connection.QueryCatalog(
      fmt::format("SELECT coalesce(sum(greatest(reltuples, 0)::int8), 0) FROM pg_class "
                  "WHERE oid = ANY ({}) AND relkind <> 'p'",
                  table.MemberOids()));
  return found[0].Number<int64_t>();
}

}  // namespace tailrace::postgres
