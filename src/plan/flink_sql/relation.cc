#include "plan/flink_sql/relation.h"

#include <fmt/format.h>

#include <utility>

#include "plan/flink_sql/spelling.h"

namespace tailrace::flink_sql {

std::string Own(std::string_view name) { return fmt::format("tailrace${}", name); }
std::string Own(std::string_view name, size_t number) {
  return Own(fmt::format("{}{}", name, number));
}

Selection::Selection(const Names& kept) {
  for (const std::string& name : kept) Add(SpellName(name), name);
}

std::string Selection::Add(const std::string& sql, const std::string& name) {
  std::string spelt = SpellName(columns.emplace_back(name));
  items.push_back(sql == spelt ? sql : fmt::format("{} AS {}", sql, spelt));
  return spelt;
}

Relation WithClause::Select(const Selection& selection, const std::string& rest, Names key) {
  const std::string sql =
      fmt::format("SELECT {}\n  FROM {}", Join(selection.items, ",\n    "), rest);
  const auto [step, is_new] =
      names_.try_emplace(sql, SpellName(fmt::format("step {}", steps_.size() + 1)));
  if (is_new) steps_.push_back(fmt::format("{} AS (\n  {})", step->second, sql));
  return {step->second, selection.columns, std::move(key)};
}

std::string WithClause::ToString() const {
  return steps_.empty() ? "" : fmt::format("WITH\n{}\n", Join(steps_, ",\n"));
}

}  // namespace tailrace::flink_sql
