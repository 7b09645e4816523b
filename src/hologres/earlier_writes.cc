#include "hologres/earlier_writes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/log.h"

namespace tailrace::hologres {
namespace {

bool WritesTo(const postgres::Table& table, std::string_view sql) {
  for (const std::string_view verb : std::array{"INSERT INTO ", "DELETE FROM ", "COPY "}) {
    if (!sql.starts_with(verb)) continue;
    return std::ranges::any_of(table.members, [&](const postgres::Member& member) {
      return sql.substr(verb.size()).starts_with(member.name + ' ');
    });
  }
  return false;
}

/// Each by its process and its start.
Names RunningWrites(const postgres::Client& client, const postgres::Table& table) {
  const postgres::Rows running = client.Acquire()->QueryCatalog(
      "SELECT concat('process ', pid, ' at ', extract(epoch FROM query_start)), query "
      "FROM pg_stat_activity WHERE state = 'active' AND datname = current_database()");
  Names writes;
  for (postgres::Rows::Row row : running) {
    std::string name = row.Text();
    if (WritesTo(table, row.Text())) writes.push_back(std::move(name));
  }
  return writes;
}

}  // namespace

void AwaitEarlierWrites(const postgres::Client& client, const postgres::Table& table) {
  Periodic report(std::chrono::minutes(1));
  report.Postpone(std::chrono::seconds(1));
  for (Names earlier = RunningWrites(client, table); !earlier.empty();) {
    if (report.Due()) {
      LogWarning(fmt::format("Writing to {} is waiting for a statement that was begun by {}.",
                             table.label(), earlier.front()));
    }
    Sleep(std::chrono::milliseconds(100), client.patience().stop);
    const Names running = RunningWrites(client, table);
    std::erase_if(earlier, [&](const std::string& one) { return !Contains(running, one); });
  }
}

}  // namespace tailrace::hologres
