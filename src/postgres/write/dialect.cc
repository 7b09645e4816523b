#include "postgres/write/dialect.h"

namespace tailrace::postgres {
namespace {

std::string Assignments(const Target& target, const Operation& operation) {
  const bool adds = operation.action == Operation::Action::kAdd;
  const WriteOptions& options = target.options;
  // On a line of its own, as it may end in a comment.
  if (adds && options.conflict_set) return *options.conflict_set + '\n';
  Names assignments;
  for (const std::string& name : operation.updated) {
    const std::string column = QuoteIdentifier(name);
    assignments.push_back(adds && options.null_updates == NullUpdates::kCoalesce
                              ? fmt::format("{0} = coalesce(excluded.{0}, old.{0})", column)
                              : fmt::format("{0} = excluded.{0}", column));
  }
  return Join(assignments);
}

}  // namespace

std::string InsertInto(const Target& target, const Operation& operation, const Names& columns) {
  return fmt::format("INSERT INTO {} AS old ({}) {}", operation.table, QuoteIdentifiers(columns),
                     target.has_identity ? "OVERRIDING SYSTEM VALUE " : "");
}

std::string OnConflict(const Target& target, const Operation& operation) {
  if (target.key.empty()) return "";
  const WriteOptions& options = target.options;
  const bool adds = operation.action == Operation::Action::kAdd;
  const std::string start = fmt::format(" ON CONFLICT ({}) DO ", QuoteIdentifiers(target.key));
  const std::string assignments = Assignments(target, operation);
  if (assignments.empty() || (adds && options.on_conflict == ConflictAction::kIgnore))
    return start + "NOTHING";
  std::string clause = fmt::format("{}UPDATE SET {}", start, assignments);
  if (adds && options.conflict_where) clause += " WHERE " + *options.conflict_where;
  if (adds && options.check) {
    const std::string column = QuoteIdentifier(options.check->column);
    clause += " WHERE " + CheckCondition(target, "excluded." + column, "old." + column);
  }
  return clause;
}

std::string CheckCondition(const Target& target, const std::string& incoming,
                           const std::string& stored) {
  const CheckAndPut& check = target.options.check.value();
  if (check.comparison.ends_with("NULL")) return fmt::format("{} {}", stored, check.comparison);
  if (!check.null_as) return fmt::format("{} {} {}", incoming, check.comparison, stored);
  return fmt::format("{} {} coalesce({}, {}::{})", incoming, check.comparison, stored,
                     QuoteLiteral(*check.null_as),
                     target.ColumnNamed(check.column).stored.base_type_name);
}

}  // namespace tailrace::postgres
