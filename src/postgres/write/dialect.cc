#include "postgres/write/dialect.h"

namespace tailrace::postgres {

void Dialect::RunOnce(std::span<const Operation> /*operations*/,
                      const std::function<bool(Connection&)>& /*record*/) {
  Fail(ErrorKind::kUnsupported, "This server cannot write rows and their count at once.");
}

std::string InsertInto(const Target& target, const Operation& operation) {
  return fmt::format("INSERT INTO {} AS old ({}) {}", operation.table,
                     QuoteIdentifiers(operation.inserted),
                     target.has_identity ? "OVERRIDING SYSTEM VALUE " : "");
}

std::optional<Update> UpdateOf(const Target& target, const Operation& operation,
                               std::string_view reset) {
  const WriteOptions& options = target.options;
  const bool adds = operation.action == Operation::Action::kAdd;
  Names assignments;
  for (const std::string& name : operation.updated) {
    const std::string column = QuoteIdentifier(name);
    std::string value = reset.empty() || Contains(operation.inserted, name) ? "excluded." + column
                                                                            : std::string(reset);
    if (adds && options.null_updates == NullUpdates::kCoalesce)
      value = fmt::format("coalesce({}, old.{})", value, column);
    assignments.push_back(fmt::format("{} = {}", column, value));
  }
  Update update{Join(assignments)};
  // The user's SQL gets a line of its own, as it may end in a comment.
  if (adds && options.conflict_set) update.assignments = *options.conflict_set + '\n';
  if (adds && options.conflict_where) update.condition = *options.conflict_where + '\n';
  if (adds && options.check) {
    const std::string column = QuoteIdentifier(options.check->column);
    update.condition = CheckCondition(target, "excluded." + column, "old." + column);
  }
  if (update.assignments.empty() || (adds && options.on_conflict == ConflictAction::kIgnore))
    return std::nullopt;
  return update;
}

std::string OnConflict(const Target& target, const Operation& operation) {
  if (target.key.empty()) return "";
  const std::string start = fmt::format(" ON CONFLICT ({}) DO ", QuoteIdentifiers(target.key));
  const auto update = UpdateOf(target, operation);
  if (!update) return start + "NOTHING";
  return fmt::format("{}UPDATE SET {}{}", start, update->assignments,
                     update->condition ? " WHERE " + *update->condition : "");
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
