#include "postgres/write/write_options.h"

#include <array>

namespace tailrace::postgres {
namespace {

std::optional<CheckAndPut> ReadCheckAndPut(OptionReader& read) {
  constexpr std::array kSql{">", ">=", "=", "<>", "<", "<=", "IS NULL", "IS NOT NULL"};
  const Names names{"GREATER", "GREATER_OR_EQUAL", "EQUAL",   "NOT_EQUAL",
                    "LESS",    "LESS_OR_EQUAL",    "IS_NULL", "IS_NOT_NULL"};
  const auto column = read.Text({"sink.insert.check-and-put.column", "check_and_put_column",
                                 "A stored row changes only if this column passes the next test."});
  const std::string name =
      read.Choice({"sink.insert.check-and-put.operator", "check_and_put_operator",
                   "How the new value must compare with the stored one."},
                  names, names.front());
  const auto null_as = read.Text({"sink.insert.check-and-put.null-as", "check_and_put_null_as",
                                  "Stands in for a stored NULL in that comparison."});
  Require(column || (name == names.front() && !null_as),
          "check_and_put_operator and check_and_put_null_as need check_and_put_column.");
  if (!column) return std::nullopt;
  return CheckAndPut{*column, kSql.at(std::ranges::find(names, name) - names.begin()), null_as};
}

BatchCaps ReadCaps(OptionReader& read) {
  BatchCaps caps;
  caps.rows = read.Cap({"sink.insert.batch-size", "insert_batch_size",
                        "Any other value caps the rows of one statement."},
                       512);
  caps.bytes = read.Cap({"sink.insert.batch-byte-size", "insert_batch_byte_size",
                         "Any other value caps their bytes."},
                        2 << 20);
  caps.total_bytes = read.Cap({"sink.insert.batch-total-byte-size", "",
                               "Any other value caps the bytes that wait for all connections."},
                              20 << 20);
  caps.wait = Milliseconds(
      read.Integer({"sink.insert.flush-interval-ms", "insert_flush_interval_ms",
                    "The longest that a row waits for others while the source is busy."},
                   0, 10'000));
  if (read.Flag(
          {"sink.aggressive-flush.enabled", "aggressive_flush", "A row never waits for others."},
          false))
    caps.wait = {};
  return caps;
}

void ReadConflicts(OptionReader& read, WriteOptions& options) {
  options.on_conflict = read.Choice(
      {"sink.on-conflict-action", "on_conflict_action",
       "Keeps the stored row, updates the frame's columns, or resets the others too."},
      {"INSERT_OR_IGNORE", "INSERT_OR_UPDATE", "INSERT_OR_REPLACE"}, ConflictAction::kUpdate);
  const bool is_partial =
      read.Flag({"sink.partial-insert.enabled", "partial_insert",
                 "Writes only the frame's columns, as `INSERT_OR_UPDATE` always does."},
                false);
  if (read.Flag({"sink.ignore-null-when-update.enabled", "ignore_null_when_update",
                 "A NULL leaves the stored value, or the default in a new row."},
                false)) {
    options.null_updates = NullUpdates::kLeaveColumnOut;
  }
  if (read.Flag({"sink.ignore-null-when-update-by-expr.enabled", "ignore_null_when_update_by_expr",
                 "The same in fewer statements, but a new row gets the NULL."},
                false)) {
    options.null_updates = NullUpdates::kCoalesce;
  }
  options.check = ReadCheckAndPut(read);
  options.conflict_set =
      read.Text({"sink.insert.conflict-update-set", "insert_conflict_update_set",
                 "SQL for the `SET` of a conflict, over `old.` and `excluded.`."});
  options.conflict_where = read.Text(
      {"sink.insert.conflict-where", "insert_conflict_where", "The same for its `WHERE`."});

  const bool ignores_null = options.null_updates != NullUpdates::kStore;
  const bool is_conditional = options.check || options.has_conflict_sql();
  Require(!(is_partial || ignores_null) || options.on_conflict == ConflictAction::kUpdate,
          "partial_insert and ignore_null_when_update need on_conflict_action='INSERT_OR_UPDATE'.");
  Require(!is_conditional || options.on_conflict != ConflictAction::kIgnore,
          "check_and_put_column and insert_conflict_* cannot go with INSERT_OR_IGNORE, which "
          "updates no row.");
  Require(
      !options.check || !options.conflict_where,
      "check_and_put_column cannot go with insert_conflict_where. Put its test in that condition.");
  Require(
      !options.conflict_set || (!ignores_null && options.on_conflict == ConflictAction::kUpdate),
      "insert_conflict_update_set says all that an update does, so it cannot go with "
      "ignore_null_when_update or INSERT_OR_REPLACE.");
  Require(options.mode != WriteMode::kBulkLoad || options.on_conflict == ConflictAction::kUpdate,
          "COPY_BULK_LOAD refuses a key that is there. For on_conflict_action, use "
          "COPY_BULK_LOAD_ON_CONFLICT.");
  Require(!options.uses_copy() || (!is_conditional && !ignores_null),
          "check_and_put_column, insert_conflict_* and ignore_null_when_update need "
          "write_mode='INSERT'.");
}

}  // namespace

WriteOptions WriteOptions::Read(OptionReader& read) {
  WriteOptions options;
  options.table = ReadTableName(read);
  options.client = ReadClient(read);
  options.connections =
      read.Integer({"sink.parallelism", "parallelism",
                    "The most connections that write at once. By default the pool's size, or for a "
                    "server on this machine at most `parallelism.default`."},
                   1);
  options.mode = read.Choice(
      {"sink.write-mode", "write_mode", "The statements that add rows. `AUTO` is `INSERT`."},
      {"AUTO", "INSERT", "COPY_STREAM", "COPY_BULK_LOAD", "COPY_BULK_LOAD_ON_CONFLICT"},
      WriteMode::kAuto);
  ReadConflicts(read, options);
  options.deletes = read.Choice(
      {"sink.delete-strategy", "delete_strategy", "What a retraction does."},
      {"IGNORE_DELETE", "NON_PK_FIELD_TO_NULL", "DELETE_ROW_ON_PK", "CHANGELOG_STANDARD"},
      DeleteStrategy::kStandard);
  options.creates_partitions =
      read.Flag({"sink.create-missing-partition", "create_missing_partition",
                 "Creates a list partition for a value that has none. Python's default is true."},
                false);
  options.fills_not_null = read.Flag(
      {"sink.default-for-not-null-column.enabled", "default_for_not_null_column",
       "A NULL for a NOT NULL column becomes its default, or else empty text, 0 or 1970-01-01."},
      false);
  options.strips_nul = read.Flag({"sink.remove-u0000-in-text.enabled", "remove_u0000_in_text",
                                  "Removes NUL characters, which text cannot hold."},
                                 false);
  options.rounds =
      read.Flag({"sink.round-values.enabled", "",
                 "Rounds a number or time that has more digits than its column keeps."},
                false);
  options.merges = read.Flag({"sink.deduplication.enabled", "deduplication",
                              "False writes every change of a key, and not only their outcome."},
                             true);
  read.Choice({"sink.insert.dirty-data-strategy", "", "A row that is refused stops the job."},
              {"EXCEPTION"}, "EXCEPTION");
  options.caps = ReadCaps(read);

  read.SkipFromHere("on PostgreSQL, or where the mode or a column's type needs another");
  options.copy_format =
      read.Choice({"sink.copy.format", "copy_format", "How `COPY_STREAM` sends rows."},
                  {"binary", "text", "binaryrow"}, CopyFormat::kBinary);
  Require(options.uses_copy() || options.copy_format == CopyFormat::kBinary,
          "copy_format needs one of the COPY write modes.");
  return options;
}

SinkNeeds WriteOptions::NeedsWith(Names key) const {
  return {.key = std::move(key),
          // Clearing leaves a row, so it must not happen to a key that was never written.
          .whole_retractions = check || deletes == DeleteStrategy::kClearColumns,
          .ignores_retractions = deletes == DeleteStrategy::kIgnore};
}

}  // namespace tailrace::postgres
