#include "postgres/table_changes.h"

#include <map>

#include "postgres/catalog.h"
#include "postgres/partitions.h"

namespace tailrace::postgres {
namespace {

bool WasRewritten(const Table& before, const Table& now) {
  std::map<Oid, Oid> files;
  for (const Member& member : before.members) files[member.oid] = member.file;
  return std::ranges::any_of(now.members, [&](const Member& member) {
    return files.contains(member.oid) && files.at(member.oid) != member.file;
  });
}

}  // namespace

Table DescribeAgain(Connection& connection, const Table& before, Duration cache_ttl) {
  try {
    Table now = DescribeTable(connection, {before.root().name}, cache_ttl);
    if (before.has_fixed_partitions) KeepPartitionsOf(before, now);
    now.restriction = before.restriction;
    if (now.root().oid == before.root().oid) return now;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  Fail(ErrorKind::kSchema, "The table {} was dropped, renamed or replaced. {}", before.label(),
       kStartAgain);
}

void CheckSameColumns(const Table& before, const Table& now, const Names& columns) {
  const bool rewritten = WasRewritten(before, now);
  for (const std::string& name : columns) {
    const auto require = [&](bool condition, std::string_view event) {
      if (condition) return;
      Fail(ErrorKind::kSchema, "The column '{}' of {} {}. {}", name, now.label(), event,
           kStartAgain);
    };
    const Column& earlier = before.ColumnNamed(name);
    const Column* const later = now.FindColumn(name);
    require(later != nullptr && later->number == earlier.number, "was dropped or renamed");
    require(later->type_oid == earlier.type_oid, "changed its type to " + later->type.name);
    // VACUUM FULL rewrites a table too, but leaves its columns' catalogue rows alone.
    require(!rewritten || later->version == earlier.version,
            "was altered and its values rewritten");
    require(std::ranges::includes(later->enum_labels, earlier.enum_labels),
            "had an enum label renamed");
  }
}

}  // namespace tailrace::postgres
