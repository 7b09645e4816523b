#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "postgres/client/server_error.h"
#include "postgres/codec/encoder.h"
#include "postgres/write/dialect.h"

namespace tailrace::postgres {
namespace {

class Statements {
 public:
  /// With `keys_are_new`, they fail on a key that the table has.
  Statements(const Target& target, bool keys_are_new)
      : target_(target), keys_are_new_(keys_are_new) {}

  std::vector<Statement> For(std::span<const Operation> operations) const {
    std::vector<Statement> statements;
    for (const Operation& operation : operations) Add(operation, statements);
    return statements;
  }

 private:
  void Add(const Operation& operation, std::vector<Statement>& statements) const {
    if (operation.action == Operation::Action::kDelete) {
      statements.push_back(Delete(operation));
      if (target_.table.row_security && !target_.options.check)
        statements.push_back(FindSurvivor(operation));
      return;
    }
    const SentRows rows = target_.Select(*operation.rows, operation.inserted);
    if (CanCopy(rows)) {
      statements.push_back(Copy(operation, rows));
    } else {
      statements.push_back(IsPartial(operation) ? UpdateOrInsert(operation, rows)
                                                : Insert(operation, rows));
    }
  }

  bool CanCopy(const SentRows& rows) const {
    return (target_.key.empty() || keys_are_new_) && target_.takes_copy && rows.is_binary();
  }

  static Statement Copy(const Operation& operation, const SentRows& rows) {
    return {.sql = fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", operation.table,
                               rows.NameList()),
            .copy_data = EncodeBinaryCopy(rows.values)};
  }

  bool IsPartial(const Operation& operation) const {
    const auto is_left_out = [&](const Column& column) {
      return !column.generated && !Contains(operation.inserted, column.name);
    };
    return !target_.key.empty() && target_.keys_have_one_spelling &&
           std::ranges::any_of(target_.table.columns, is_left_out);
  }

  Statement Insert(const Operation& operation, const SentRows& rows) const {
    Statement statement;
    const std::string query = rows.AddAsQuery(statement);
    statement.sql = InsertInto(target_, operation) + query + OnConflict(target_, operation);
    return statement;
  }

  // An upsert first makes a whole new row, of defaults that may break a constraint or use up a
  // sequence. So only the keys that are not there get one.
  Statement UpdateOrInsert(const Operation& operation, const SentRows& rows) const {
    Statement statement;
    statement.sql =
        fmt::format("WITH tailrace_rows ({}) AS ({})", rows.NameList(), rows.AddAsQuery(statement));
    if (const auto update = UpdateOf(target_, operation, "DEFAULT")) {
      statement.sql += fmt::format(
          ", tailrace_updated AS (UPDATE {} AS old SET {} FROM tailrace_rows excluded WHERE {} AND "
          "({}))",
          operation.table, update->assignments, SameKey(), update->condition.value_or("true"));
    }
    statement.sql += fmt::format(
        " {}SELECT * FROM tailrace_rows excluded WHERE NOT EXISTS (SELECT FROM {} AS old WHERE "
        "{}){}",
        InsertInto(target_, operation), operation.table, SameKey(), OnConflict(target_, operation));
    return statement;
  }

  std::string SameKey() const {
    Names conditions;
    for (const std::string& name : target_.key)
      conditions.push_back(fmt::format("old.{0} = excluded.{0}", QuoteIdentifier(name)));
    return Join(conditions, " AND ");
  }

  /// A policy makes a DELETE pass rows over in silence.
  Statement FindSurvivor(const Operation& operation) const {
    Statement statement;
    statement.sql = fmt::format("SELECT FROM {} WHERE {} LIMIT 1", operation.table,
                                target_.Select(*operation.rows, target_.key).AddAsSet(statement));
    return statement;
  }

  Statement Delete(const Operation& operation) const {
    Statement statement;
    const auto& check = target_.options.check;
    if (!check) {
      statement.sql = fmt::format("DELETE FROM {} WHERE {}", operation.table,
                                  target_.Select(*operation.rows, target_.key).AddAsSet(statement));
      return statement;
    }
    const std::string checked = QuoteIdentifier(check->column);
    Names columns = target_.key;
    if (!Contains(columns, check->column)) columns.push_back(check->column);
    const SentRows rows = target_.Select(*operation.rows, columns);
    statement.sql =
        fmt::format("DELETE FROM {} AS old USING ({}) excluded ({}) WHERE {} AND {}",
                    operation.table, rows.AddAsQuery(statement), rows.NameList(), SameKey(),
                    CheckCondition(target_, "excluded." + checked, "old." + checked));
    return statement;
  }

  const Target& target_;
  bool keys_are_new_;
};

/// The transactions are explicit, so that a killed client's blocked statement cannot commit later.
class TransactionalDialect final : public Dialect {
 public:
  TransactionalDialect(const Target& target, const Client& client)
      : target_(target), client_(client) {
    client_.WithConnection([&](Connection& connection) {
      types_ = connection.Query("SELECT " + TypesQuery())[0].Text();
    });
  }

  void Run(std::span<const Operation> operations) override { RunOnce(operations, {}); }

  void RunOnce(std::span<const Operation> operations,
               const std::function<bool(Connection&)>& record) override {
    if (MayBeNew(operations)) {
      try {
        RunToTheEnd(Statements(target_, /*keys_are_new=*/true).For(operations), record);
        return;
      } catch (const ServerError& error) {
        if (error.kind() != ErrorKind::kData) throw;
        is_loading_ = false;
      }
    }
    RunToTheEnd(Statements(target_, /*keys_are_new=*/false).For(operations), record);
  }

  bool is_atomic() const override { return true; }
  bool writes_to_partitions() const override { return false; }
  bool allows_concurrency() const override { return true; }

 private:
  /// COPY takes the server half the time of an upsert. So inserts into a table that was empty are
  /// copied, until one is refused.
  bool MayBeNew(std::span<const Operation> operations) {
    constexpr int64_t kBytesWorthAsking = 16 << 10;
    if (!target_.is_idempotent() || !target_.rows_are_independent || operations.empty())
      return false;
    const Operation& first = operations.front();
    if (!first.is_of_inserts || ReferencedBytes(*first.rows) < kBytesWorthAsking) return false;
    std::call_once(has_looked_, [&] {
      is_loading_ = client_.WithConnection([&](Connection& connection) {
        return connection.Query(fmt::format("SELECT FROM {} LIMIT 1", target_.table.root().name))
            .empty();
      });
    });
    return is_loading_;
  }

  void RunToTheEnd(const std::vector<Statement>& statements,
                   const std::function<bool(Connection&)>& record) const {
    constexpr int kDeadlockRetries = 20;
    Backoff backoff = client_.NewBackoff();
    std::string in_doubt;
    int deadlocks = 0;
    backoff.Run([&] {
      const Lease connection = client_.Acquire();
      if (!in_doubt.empty() && HasCommitted(*connection, in_doubt)) return;
      while (true) {
        try {
          Transact(*connection, statements, record, in_doubt);
          return;
        } catch (const ServerError& error) {
          const bool is_deadlock =
              error.code() == sqlstate::kDeadlock && ++deadlocks <= kDeadlockRetries;
          if (is_deadlock || error.kind() == ErrorKind::kData) connection->Query("ROLLBACK");
          if (!is_deadlock) throw;
        }
      }
    });
  }

  /// SQL for what changes when one of the frame's columns is retyped, renamed or dropped.
  std::string TypesQuery() const {
    Names numbers;
    for (const TargetColumn& column : target_.columns)
      numbers.push_back(std::to_string(column.stored.number));
    return fmt::format(
        "ARRAY(SELECT pg_catalog.concat_ws(' ', attname, atttypid, atttypmod) FROM "
        "pg_catalog.pg_attribute "
        "WHERE attrelid = {}::pg_catalog.regclass AND attnum IN ({}) ORDER BY attnum)",
        QuoteLiteral(target_.table.root().name), Join(numbers));
  }

  /// Sets `in_doubt` to the transaction's number while it commits, if running it twice would show.
  void Transact(Connection& connection, const std::vector<Statement>& statements,
                const std::function<bool(Connection&)>& record, std::string& in_doubt) const {
    in_doubt.clear();
    const Rows begun =
        connection.Query(BeginWrite(target_) + "SELECT pg_catalog.txid_current(), " + TypesQuery());
    Rows::Row row = begun[0];
    const std::string transaction = row.Text();
    if (row.Text() != types_) {
      Fail(ErrorKind::kSchema,
           "A column of {} was retyped, renamed or dropped while it was being written. Start the "
           "job again.",
           target_.table.label());
    }
    if (record && !record(connection)) {
      connection.Query("ROLLBACK");
      return;
    }
    for (const Statement& statement : statements) {
      if (connection.Execute(statement).empty()) continue;
      Fail(ErrorKind::kPermissionDenied,
           "Row-level security keeps this role from deleting rows of {}. Give it a DELETE policy, "
           "or set delete_strategy='IGNORE_DELETE'.",
           target_.table.label());
    }
    if (!record && !target_.is_idempotent()) in_doubt = transaction;
    connection.Query("COMMIT");
  }

  static bool HasCommitted(Connection& connection, const std::string& transaction) {
    const std::string query =
        fmt::format("SELECT pg_catalog.txid_status({})", QuoteLiteral(transaction));
    while (true) {
      const std::string status = connection.Query(query)[0].Text();
      if (status != "in progress") return status == "committed";
      Sleep(std::chrono::milliseconds(50), connection.patience().stop);
    }
  }

  const Target& target_;
  const Client& client_;
  std::string types_;
  std::once_flag has_looked_;
  std::atomic<bool> is_loading_ = false;
};

}  // namespace

std::string BeginWrite(const Target& target) {
  // A client that is cut off unseen must not keep its locks from the one that takes over.
  std::string sql =
      "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; "
      "SET LOCAL idle_in_transaction_session_timeout = '1min';";
  if (!target.replays) return sql;
  // A server that crashes must not take back what a checkpoint counts as written.
  return sql +
         "SELECT pg_catalog.set_config('synchronous_commit', 'local', true) "
         "WHERE pg_catalog.current_setting('synchronous_commit') = 'off';";
}

std::unique_ptr<Dialect> MakeTransactionalDialect(const Target& target, const Client& client) {
  return std::make_unique<TransactionalDialect>(target, client);
}

}  // namespace tailrace::postgres
