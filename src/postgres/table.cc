#include "postgres/table.h"

#include <fmt/format.h>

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

std::string Table::MemberOids() const {
  Names oids;
  for (const Member& member : members) oids.push_back(std::to_string(member.oid));
  return fmt::format("'{{{}}}'::pg_catalog.oid[]", Join(oids, ","));
}

}  // namespace tailrace::postgres
