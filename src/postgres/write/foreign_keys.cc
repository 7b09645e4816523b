#include "postgres/write/foreign_keys.h"

#include <fmt/format.h>

namespace tailrace::postgres {

bool HasForeignKey(Connection& connection, const Table& table) {
  const Rows found = connection.QueryCatalog(fmt::format(
      "SELECT FROM pg_constraint WHERE contype = 'f' AND ARRAY[conrelid, confrelid] && {}",
      table.MemberOids()));
  return !found.empty();
}

bool IsReferenced(Connection& connection, const Table& table) {
  const Rows found = connection.QueryCatalog(
      fmt::format("SELECT FROM pg_constraint WHERE confrelid = ANY ({})", table.MemberOids()));
  return !found.empty();
}

bool DeletesCascade(Connection& connection, const Table& from, const Table& to) {
  const Rows found = connection.QueryCatalog(fmt::format(
      R"(WITH RECURSIVE reached (relation) AS (
           SELECT unnest({0})
           UNION SELECT conrelid FROM pg_constraint JOIN reached ON relation = confrelid
                 WHERE confdeltype IN ('c', 'n', 'd'))
         SELECT FROM reached WHERE relation = ANY ({1}) AND relation <> ALL ({0}))",
      from.MemberOids(), to.MemberOids()));
  return !found.empty();
}

}  // namespace tailrace::postgres
