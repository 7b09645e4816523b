#include "postgres/write/foreign_keys.h"

#include <fmt/format.h>

#include <algorithm>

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

std::vector<CascadeTarget> FindCascadeTargets(Connection& connection, const Table& table) {
  const Rows found = connection.QueryCatalog(fmt::format(
      R"(WITH RECURSIVE reached (relation) AS (
           SELECT unnest({0})
           UNION SELECT conrelid FROM pg_constraint JOIN reached ON relation = confrelid
                 WHERE confdeltype IN ('c', 'n', 'd'))
         SELECT relation, relation::regclass::text FROM reached WHERE relation <> ALL ({0}))",
      table.MemberOids()));
  std::vector<CascadeTarget> targets;
  for (Rows::Row row : found) targets.push_back({row.Number<Oid>(), row.Text()});
  return targets;
}

bool DeletesCascade(Connection& connection, const Table& from, const Table& to) {
  return std::ranges::any_of(FindCascadeTargets(connection, from), [&](const CascadeTarget& one) {
    return to.FindMember(one.oid) != nullptr;
  });
}

}  // namespace tailrace::postgres
