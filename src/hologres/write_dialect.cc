#include "hologres/write_dialect.h"

#include <arrow/record_batch.h>

#include <atomic>
#include <utility>

#include "core/schema.h"
#include "hologres/codec/row_writer.h"
#include "hologres/earlier_writes.h"
#include "hologres/fixed_plan.h"
#include "hologres/router.h"
#include "postgres/client/server_error.h"
#include "postgres/codec/encoder.h"

namespace tailrace::hologres {
namespace {

using postgres::ConflictAction;
using postgres::CopyFormat;
using postgres::Operation;
using postgres::SentRows;
using postgres::Statement;
using postgres::WriteMode;
using Action = Operation::Action;

class HologresDialect final : public postgres::Dialect {
 public:
  HologresDialect(const postgres::Target& target, const postgres::Client& client, Version engine,
                  const HologresOptions& options)
      : target_(target),
        options_(target.options),
        client_(client),
        engine_(engine),
        router_(client, engine, options.direct_connections),
        serverless_(options.serverless),
        prefers_fixed_(
            PrefersFixed(options.fixed_connections, engine, target.table, NamesOf(target.schema))) {
    if (options_.mode == WriteMode::kBulkLoadOnConflict && engine < since::kBulkLoadOnConflict) {
      Fail(ErrorKind::kUnsupported,
           "write_mode='COPY_BULK_LOAD_ON_CONFLICT' needs Hologres 3.1. Use 'COPY_STREAM' or "
           "'INSERT'.");
    }
  }

  void Run(std::span<const Operation> operations) override {
    for (const Operation& operation : operations) {
      if (CanCopy(operation)) {
        Send(Copy(operation), is_bulk() ? Path::kBulk : PathFor(engine_ >= since::kFixedCopy));
        continue;
      }
      Operation part = operation;
      for (const ChangeBatch& rows : ChangeBatch(operation.rows).Chop(MostRows(operation))) {
        part.rows = rows.rows();
        Send(part.action == Action::kDelete ? Delete(part) : Insert(part),
             PathFor(HasFixedPlan(part)));
      }
    }
  }

  bool is_atomic() const override { return false; }
  bool writes_to_partitions() const override { return true; }
  /// A bulk load locks the table.
  bool allows_concurrency() const override { return !is_bulk(); }

 private:
  enum class Path : uint8_t { kRegular, kFixed, kBulk };

  bool is_bulk() const {
    return options_.mode == WriteMode::kBulkLoad || options_.mode == WriteMode::kBulkLoadOnConflict;
  }
  Path PathFor(bool may_be_fixed) const {
    return may_be_fixed && prefers_fixed_ ? Path::kFixed : Path::kRegular;
  }

  bool GoesToParent(const Operation& operation) const {
    const postgres::Member& root = target_.table.root();
    return root.kind == postgres::relkind::kPartitioned && operation.table == root.name;
  }

  /// An update by COPY sets just the columns that it lists.
  bool CanCopy(const Operation& operation) const {
    return options_.uses_copy() && operation.action == Action::kAdd && !GoesToParent(operation) &&
           (target_.key.empty() || ContainsAll(operation.inserted, operation.updated));
  }

  bool HasFixedPlan(const Operation& operation) const {
    const bool has_expression =
        options_.check || options_.null_updates == postgres::NullUpdates::kCoalesce;
    return !GoesToParent(operation) && !options_.has_conflict_sql() && !has_expression &&
           ContainsAll(operation.inserted, operation.updated);
  }

  bool DeletesByArray(const SentRows& keys) const {
    return keys.columns.size() == 1 && !options_.check && CanSendAsArrays(keys);
  }

  int64_t MostRows(const Operation& operation) const {
    const bool deletes = operation.action == Action::kDelete;
    const SentRows rows =
        target_.Select(*operation.rows, deletes ? target_.key : operation.inserted);
    const bool sends_arrays = deletes ? DeletesByArray(rows) : CanSendAsArrays(rows);
    return sends_arrays ? rows.size() : MostRowsAsValues(rows.columns.size() + 1);
  }

  Statement Insert(const Operation& operation) const {
    Statement statement;
    const std::string rows =
        AddRows(target_.Select(*operation.rows, operation.inserted), statement);
    statement.sql = InsertInto(target_, operation) + rows + OnConflict(target_, operation);
    return statement;
  }

  Statement Delete(const Operation& operation) const {
    Statement statement;
    const SentRows keys = target_.Select(*operation.rows, target_.key);
    std::function<std::string(int64_t)> check;
    if (options_.check) {
      check = [&, &column = target_.ColumnNamed(options_.check->column)](int64_t row) {
        const ArrayPtr values = operation.rows->GetColumnByName(column.stored.name);
        const bool is_compared = !options_.check->comparison.ends_with("NULL");
        return CheckCondition(target_, is_compared ? column.AddValue(*values, row, statement) : "",
                              column.Quoted());
      };
    }
    const std::string condition =
        DeletesByArray(keys) ? keys.AddAsSet(statement) : AddKeysOneByOne(keys, statement, check);
    statement.sql = fmt::format("DELETE FROM {} WHERE {}", operation.table, condition);
    return statement;
  }

  Statement Copy(const Operation& operation) const {
    const SentRows rows = target_.Select(*operation.rows, operation.inserted);
    const CopyFormat format = is_bulk() ? CopyFormat::kText : options_.copy_format;
    Statement statement;
    Names clauses;
    if (!is_bulk()) clauses.emplace_back("stream_mode true");
    if (format == CopyFormat::kBinaryRow && engine_ >= since::kBinaryRowCopy &&
        FitsBinaryRows(rows)) {
      clauses.emplace_back("format binaryrow");
      statement.copy_data = EncodeBinaryRowCopy(rows);
    } else if (format != CopyFormat::kText && rows.is_binary()) {
      clauses.emplace_back("format binary");
      statement.copy_data = postgres::EncodeBinaryCopy(rows.values);
    } else {
      clauses.emplace_back(postgres::kCsvOptions);
      statement.copy_data = rows.EncodeCsv();
    }
    if (!target_.key.empty()) {
      clauses.emplace_back(options_.on_conflict == ConflictAction::kIgnore ? "on_conflict ignore"
                                                                           : "on_conflict update");
    }
    statement.sql = fmt::format("COPY {} ({}) FROM STDIN WITH ({})", operation.table,
                                rows.NameList(), Join(clauses));
    return statement;
  }

  postgres::Lease Connect(Path path) {
    if (path != Path::kBulk) return router_.AcquireForKeys(path == Path::kFixed);
    postgres::Lease connection = router_.AcquireRegular(client_.patience(), serverless_);
    if (!target_.key.empty()) {
      connection->SetUp("set hg_experimental_copy_enable_on_conflict = on");
      connection->SetUp("set hg_experimental_affect_row_multiple_times_keep_last = on");
    }
    return connection;
  }

  void Send(const Statement& statement, Path path) {
    bool is_retry = false;
    client_.NewBackoff().Run([&] {
      if (std::exchange(is_retry, true) || (target_.replays && !has_awaited_last_run_)) {
        AwaitEarlierWrites(client_, target_.table);
        has_awaited_last_run_ = true;
      }
      const postgres::Lease connection = Connect(path);
      try {
        connection->Execute(statement);
      } catch (const Error& error) {
        if (path == Path::kFixed) connection->Discard();
        const bool wrote_nothing =
            path == Path::kBulk && dynamic_cast<const postgres::ServerError*>(&error) != nullptr;
        // A job that replays such a write has accepted duplicates.
        const bool may_repeat = target_.is_idempotent() || wrote_nothing || target_.replays;
        if (!Backoff::MayPass(error) || may_repeat) throw;
        Fail(ErrorKind::kContinuity,
             "{} Some of the rows may be in {}, and writing them again would count those twice. "
             "Upserts by a primary key, with no insert_conflict_* SQL, can be repeated.",
             error.what(), target_.table.label());
      }
    });
  }

  const postgres::Target& target_;
  const postgres::WriteOptions& options_;
  const postgres::Client& client_;
  Version engine_;
  Router router_;
  bool serverless_;
  bool prefers_fixed_;
  std::atomic<bool> has_awaited_last_run_ = false;
};

}  // namespace

std::unique_ptr<postgres::Dialect> MakeWriteDialect(const postgres::Target& target,
                                                    const postgres::Client& client, Version engine,
                                                    const HologresOptions& options) {
  return std::make_unique<HologresDialect>(target, client, engine, options);
}

}  // namespace tailrace::hologres
