#include "postgres/write/progress.h"

#include <algorithm>

#include "postgres/client/server_error.h"
#include "postgres/holding.h"
#include "postgres/write/dialect.h"
#include "postgres/write/foreign_keys.h"

namespace tailrace::postgres {
namespace {

bool Exists(Connection& connection, const std::string& table) {
  return !connection.QueryCatalog(fmt::format("SELECT to_regclass({})", QuoteLiteral(table)))[0]
              .Text()
              .empty();
}

std::string Definition(const std::string& table) {
  return fmt::format(
      "CREATE TABLE {} (claim text PRIMARY KEY, run bigint NOT NULL, changes bigint NOT NULL, "
      "rows_beyond bigint NOT NULL)",
      table);
}

/// Repeating changes ends as they first did if a value can only rise, or only fall.
bool Converges(const CheckAndPut& check) {
  return Contains(Names{">", ">=", "<", "<="}, check.comparison);
}

}  // namespace

bool NeedsProgress(const Target& target, const Client& client, const JobConfig& config) {
  // An old row could collide with a newer one in another unique index, and would in every run.
  if (!target.key.empty() && !target.rows_are_independent) return true;
  // So could it refer to a row that has gone, and an old delete take along its successor's rows.
  const auto is_linked = [&](Connection& connection) {
    return HasForeignKey(connection, target.table);
  };
  if (target.is_idempotent() && !target.only_inserts && client.WithConnection(is_linked))
    return true;
  if (config.checkpoints && config.checkpoints->allows_duplicates) return false;
  const auto& check = target.options.check;
  return !target.is_idempotent() || (check && !Converges(*check));
}

Progress::Progress(const Target& target, const Client& client, const Claim& claim,
                   int64_t changes_before)
    : target_(target),
      client_(client),
      table_(QuoteTable(target.table.schema, "tailrace_progress")),
      claim_(QuoteLiteral(claim.name)),
      changes_seen_(changes_before) {
  postgres::Record(claim, client.options().login, {.progress_table = table_});
  try {
    found_ = client.WithConnection([&](Connection& connection) {
      CreateTable(connection);
      return TakeOver(connection, changes_before);
    });
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::kPermissionDenied) throw;
    Fail(error.kind(),
         "To write each change to {0} exactly once, tailrace counts them in {1}. Have the schema's "
         "owner run: {2}; GRANT SELECT, INSERT, UPDATE, DELETE ON {1} TO the job's role. {3}",
         target.table.label(), table_, Definition(table_), error.what());
  }
  if (found_.changes < changes_before) found_ = {changes_before, 0};
}

void Progress::CreateTable(Connection& connection) const {
  if (Exists(connection, table_)) return;
  try {
    connection.Query(Definition(table_));
  } catch (const ServerError&) {
    if (!connection.IsAlive() || !Exists(connection, table_)) throw;  // Else another job was first.
  }
}

// The update waits for the row's lock, which a transaction takes before it writes anything else.
Progress::Position Progress::TakeOver(Connection& connection, int64_t changes_before) {
  connection.Query(BeginWrite(target_) + "SET LOCAL statement_timeout = 0");
  const Rows stored = client_.QueryReportingWaits(
      connection,
      fmt::format("INSERT INTO {} AS p VALUES ({}, 1, {}, 0) ON CONFLICT (claim) DO UPDATE SET run "
                  "= p.run + 1 RETURNING run, changes, rows_beyond",
                  table_, claim_, changes_before),
      "Writing to " + target_.table.label());
  Rows::Row row = stored[0];
  run_ = row.Number<int64_t>();
  if (run_ == 1 && changes_before > 0 && !target_.is_idempotent()) {
    Fail(ErrorKind::kContinuity,
         "{} has lost the count of this job's changes to {}, so some could be written twice. To go "
         "on even so, set execution.checkpointing.mode='AT_LEAST_ONCE'.",
         table_, target_.table.label());
  }
  connection.Query("COMMIT");
  return {row.Number<int64_t>(), row.Number<int64_t>()};
}

ChangeBatch Progress::FitMissing(const ChangeBatch& changes,
                                 const std::function<ChangeBatch(const ChangeBatch&)>& fit) {
  const int64_t count = changes.num_rows();
  const int64_t taken = std::clamp<int64_t>(found_.changes - changes_seen_, 0, count);
  ChangeBatch fitted = fit(changes.Slice(taken, count));
  const int64_t taken_rows = std::min(found_.rows_beyond, fitted.num_rows());
  fitted = fitted.Slice(taken_rows, fitted.num_rows());
  const Mark start{rows_given_, {changes_seen_ + taken, taken_rows}};
  changes_seen_ += count;
  rows_given_ += fitted.num_rows();
  if (taken < count) found_ = {changes_seen_, found_.rows_beyond - taken_rows};
  if (fitted.num_rows() > 0) {
    const std::scoped_lock lock(mutex_);
    marks_.insert(marks_.end(), {start, {rows_given_, {changes_seen_, 0}}});
  }
  return fitted;
}

bool Progress::Record(Connection& connection, int64_t rows) {
  std::unique_lock lock(mutex_);
  // The first that fits, so that a second try gets the same though marks have been added.
  const auto next = std::ranges::lower_bound(marks_, rows, {}, &Mark::rows);
  const Mark last = next->rows == rows ? *next : *std::prev(next);
  lock.unlock();
  return Store(connection, {last.position.changes, last.position.rows_beyond + rows - last.rows});
}

void Progress::Prepare() {
  marks_.clear();
  // A next run could not count those rows from a change that it does not get.
  if (found_.rows_beyond == 0) return;
  client_.WithConnection([&](Connection& connection) {
    connection.Query(BeginWrite(target_));
    connection.Query(Store(connection, found_) ? "COMMIT" : "ROLLBACK");
  });
}

bool Progress::Store(Connection& connection, Position position) const {
  const std::string reached = fmt::format("({}, {})", position.changes, position.rows_beyond);
  const Rows before = connection.Query(fmt::format(
      R"(SELECT (changes, rows_beyond) < {0} FROM {1} WHERE claim = {2} AND run = {3} FOR UPDATE;
         UPDATE {1} SET (changes, rows_beyond) = {0} WHERE claim = {2})",
      reached, table_, claim_, run_));
  if (before.empty()) {
    Fail(ErrorKind::kContinuity,
         "This job's row of {} was removed, or taken over by another run of it.", table_);
  }
  return before[0].Flag();
}

void ForgetProgress(Connection& connection, const std::string& table, const std::string& claim) {
  if (Exists(connection, table))
    connection.Query(fmt::format("DELETE FROM {} WHERE claim = {}", table, QuoteLiteral(claim)));
}

}  // namespace tailrace::postgres
