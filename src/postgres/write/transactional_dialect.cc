#include <arrow/record_batch.h>

#include "postgres/client/server_error.h"
#include "postgres/codec/encoder.h"
#include "postgres/write/dialect.h"

namespace tailrace::postgres {
namespace {

class Statements {
 public:
  explicit Statements(const Target& target) : target_(target) {}

  Statement For(const Operation& operation) const {
    if (operation.action == Operation::Action::kDelete) return Delete(operation);
    const SentRows rows = target_.Select(*operation.rows, operation.inserted);
    return CanCopy(rows) ? Copy(operation, rows) : Insert(operation, rows);
  }

 private:
  bool CanCopy(const SentRows& rows) const {
    const Table& table = target_.table;
    return target_.key.empty() && !table.row_security && table.root().kind != relkind::kView &&
           rows.is_binary();
  }

  static Statement Copy(const Operation& operation, const SentRows& rows) {
    return {.sql = fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", operation.table,
                               rows.NameList()),
            .copy_data = EncodeBinaryCopy(rows.values)};
  }

  Statement Insert(const Operation& operation, const SentRows& rows) const {
    Statement statement;
    std::string query = rows.AddAsQuery(statement);
    // NOT NULL is checked before any conflict, so a partial update borrows the stored values.
    Names columns = operation.inserted;
    Names items{"new.*"};
    for (const std::string& name : target_.required) {
      if (target_.key.empty() || Contains(columns, name) || Contains(operation.updated, name))
        continue;
      columns.push_back(name);
      items.push_back("stored." + QuoteIdentifier(name));
    }
    if (items.size() > 1) {
      query =
          fmt::format("SELECT {} FROM ({}) new ({}) LEFT JOIN {} stored USING ({})", Join(items),
                      query, rows.NameList(), operation.table, QuoteIdentifiers(target_.key));
    }
    statement.sql =
        InsertInto(target_, operation, columns) + query + OnConflict(target_, operation);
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
    Names conditions{CheckCondition(target_, "excluded." + checked, "old." + checked)};
    Names columns = target_.key;
    for (const std::string& name : columns)
      conditions.push_back(fmt::format("old.{0} = excluded.{0}", QuoteIdentifier(name)));
    if (!Contains(columns, check->column)) columns.push_back(check->column);
    const SentRows rows = target_.Select(*operation.rows, columns);
    statement.sql =
        fmt::format("DELETE FROM {} AS old USING ({}) excluded ({}) WHERE {}", operation.table,
                    rows.AddAsQuery(statement), rows.NameList(), Join(conditions, " AND "));
    return statement;
  }

  const Target& target_;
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

  void Run(std::span<const Operation> operations) override {
    constexpr int kDeadlockRetries = 20;
    std::vector<Statement> statements;
    for (const Operation& operation : operations)
      statements.push_back(Statements(target_).For(operation));
    Backoff backoff = client_.NewBackoff();
    std::string in_doubt;
    int deadlocks = 0;
    backoff.Run([&] {
      const Lease connection = client_.Acquire();
      if (!in_doubt.empty() && HasCommitted(*connection, in_doubt)) return;
      while (true) {
        try {
          Transact(*connection, statements, in_doubt);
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

  bool is_atomic() const override { return true; }
  bool writes_to_partitions() const override { return false; }
  bool allows_concurrency() const override { return true; }

 private:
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
                std::string& in_doubt) const {
    in_doubt.clear();
    // A client that is cut off unseen must not keep its locks from the one that takes over.
    const Rows begun = connection.Query(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = "
        "'1min'; "
        "SET LOCAL jit = off; SELECT pg_catalog.txid_current(), " +
        TypesQuery());
    Rows::Row row = begun[0];
    const std::string transaction = row.Text();
    if (row.Text() != types_) {
      Fail(ErrorKind::kSchema,
           "A column of {} was retyped, renamed or dropped while it was being written. Start the "
           "job again.",
           target_.table.label());
    }
    for (const Statement& statement : statements) connection.Execute(statement);
    if (!target_.is_idempotent()) in_doubt = transaction;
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
};

}  // namespace

std::unique_ptr<Dialect> MakeTransactionalDialect(const Target& target, const Client& client) {
  return std::make_unique<TransactionalDialect>(target, client);
}

}  // namespace tailrace::postgres
