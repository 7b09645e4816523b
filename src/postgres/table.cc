#include "postgres/table.h"

#include <fmt/format.h>

#include "core/fail.h"

namespace tailrace::postgres {
namespace {

template <typename Item, typename Wanted, typename Field>
const Item* Find(const std::vector<Item>& items, const Wanted& wanted, Field field) {
  const auto found = std::ranges::find(items, wanted, field);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const Column* Table::FindColumn(std::string_view column) const {
  return Find(columns, column, &Column::name);
}

const Member* Table::FindMember(Oid oid) const { return Find(members, oid, &Member::oid); }

const UniqueKey* Table::primary_key() const { return Find(keys, true, &UniqueKey::primary); }

const Column& Table::ColumnNamed(const std::string& column) const {
  if (const Column* const found = FindColumn(column)) return *found;
  Names names;
  for (const Column& other : columns) names.push_back(other.name);
  Fail(ErrorKind::kSchema, "{} has no column '{}'.{}", label(), column,
       SuggestNearest(column, names));
}

const UniqueKey* Table::KeyWithin(const Names& declared) const {
  if (declared.empty()) return primary_key();
  const auto rank = [&](const UniqueKey& key) {
    return std::tuple(ContainsAll(declared, key.columns), key.immediate, key.columns.size(),
                      key.primary);
  };
  const auto best = std::ranges::max_element(keys, {}, rank);
  return best != keys.end() && ContainsAll(declared, best->columns) ? &*best : nullptr;
}

void Table::CheckKey(const Names& declared) const {
  if (declared.empty() || root().kind == relkind::kView || root().kind == relkind::kForeign) return;
  for (const std::string& column : declared) ColumnNamed(column);
  if (KeyWithin(declared) != nullptr) return;
  const UniqueKey* primary = primary_key();
  Fail(ErrorKind::kSchema, "primary_key ({}) is not unique in {}: no unique index says so. {}",
       Join(declared), label(),
       primary != nullptr ? fmt::format("Its primary key is ({}).", Join(primary->columns))
                          : "Add a primary key to the table, or leave primary_key out.");
}

std::string Table::MemberOids() const {
  Names oids;
  for (const Member& member : members) oids.push_back(std::to_string(member.oid));
  return fmt::format("'{{{}}}'::pg_catalog.oid[]", Join(oids, ","));
}

}  // namespace tailrace::postgres
