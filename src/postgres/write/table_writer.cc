#include "postgres/write/table_writer.h"

#include <arrow/record_batch.h>

#include <array>
#include <utility>

#include "connector/merge.h"
#include "connector/removal.h"
#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "postgres/catalog.h"
#include "postgres/client/server_error.h"
#include "postgres/write/foreign_keys.h"
#include "postgres/write/operations.h"

namespace tailrace::postgres {

TableWriter::TableWriter(Target target, const DialectFactory& make_dialect,
                         const JobContext& context)
    : target_(std::move(target)),
      stop_(context.stop),
      client_(target_.options.client, {stop_.token()}),
      dialect_(make_dialect(target_, client_)),
      router_(target_, client_, dialect_->writes_to_partitions()),
      bad_rows_(context, target_.key),
      rows_written_((*context.metrics)["sink.rows_written"]),
      rows_deleted_((*context.metrics)["sink.rows_deleted"]),
      needs_progress_(target_.replays && dialect_->is_atomic() &&
                      NeedsProgress(target_, client_, context.config)),
      lanes_(LaneLimits(), target_.key, stop_, [this](const ChangeBatch& changes) {
        Apply(changes, rows_taken_ += changes.num_rows());
      }) {}

WriteLanes::Limits TableWriter::LaneLimits() const {
  // The more rows a statement has, the closer they lie in the index and the table.
  constexpr int64_t kRows = 1 << 16;
  constexpr int64_t kLeastBytes = 6 << 20;
  // Each column of a statement costs the server as much as a few hundred of its values.
  constexpr int64_t kBytesPerColumn = 16 << 10;
  const int64_t total = std::max(kLeastBytes, kBytesPerColumn * std::ssize(target_.columns));
  const BatchCaps& caps = target_.options.caps;
  const bool spreads = !needs_one_order() && dialect_->allows_concurrency() && !needs_progress_;
  const int lanes = spreads ? target_.connections : 1;
  const int64_t share = std::max<int64_t>(caps.total_bytes.value_or(total) / lanes, 1);
  return {lanes, caps.rows.value_or(kRows), std::min(caps.bytes.value_or(share), share), caps.wait};
}

SinkNeeds TableWriter::needs() const {
  SinkNeeds needs = target_.options.NeedsWith(target_.key);
  needs.one_order = needs_one_order();
  return needs;
}

void TableWriter::CheckSpares(const SinkWriter& other) const {
  const auto* const writer = dynamic_cast<const TableWriter*>(&other);
  // The server that has no transactions has no foreign keys either.
  if (writer == nullptr || writer == this || !dialect_->is_atomic() || !target_.deletes_rows())
    return;
  const Table& table = writer->target_.table;
  const bool cascades = client_.WithConnection([&](Connection& connection) {
    return table.database == target_.table.database &&
           DeletesCascade(connection, target_.table, table) &&
           IdentifyServer(connection) == writer->client_.WithConnection(IdentifyServer);
  });
  if (!cascades) return;
  Fail(
      ErrorKind::kSetup,
      "Through a foreign key's ON DELETE, deleting rows of {0} changes {1}. A job's writes keep no "
      "order among them, so a late delete could undo newer rows of {1}. Drop that foreign key, or "
      "write {0} with delete_strategy='IGNORE_DELETE'.",
      target_.table.label(), table.label());
}

void TableWriter::CheckTakesReinsertion() const {
  if (!target_.deletes_rows()) return;
  const Table& table = target_.table;
  const WriteOptions& options = target_.options;
  const auto refuse = [&](std::string_view loss) {
    Fail(ErrorKind::kUnsupported,
         "{}, and {} would then lose {}. Write it with delete_strategy='IGNORE_DELETE' or "
         "'NON_PK_FIELD_TO_NULL', or set execution.target to local.",
         kReinsertion, table.label(), loss);
  };
  for (const Column& column : table.columns) {
    const bool is_reset_anyway =
        options.on_conflict == ConflictAction::kReplace && Contains(target_.absent, column.name);
    if (!column.generated && !is_reset_anyway && !Contains(NamesOf(target_.schema), column.name))
      refuse(fmt::format("the row's '{}', which the frame lacks", column.name));
  }
  if (options.on_conflict == ConflictAction::kIgnore || options.check ||
      options.has_conflict_sql() || options.null_updates != NullUpdates::kStore)
    refuse("the stored values that the options on conflicts rely on");
  const auto is_referenced = [&](Connection& connection) {
    return IsReferenced(connection, table);
  };
  if (dialect_->is_atomic() && client_.WithConnection(is_referenced))
    refuse("a row to which a foreign key refers");
}

// A table with no key is a log, whose old rows may well have been moved away.
std::string TableWriter::storage() const {
  if (target_.key.empty()) return {};
  std::string files;
  for (const Member& member : target_.table.members)
    files += fmt::format("{}:{} ", member.oid, member.file);
  return files;
}

// One that was restored from a dump, or only rewritten, still has rows.
void TableWriter::CheckHasKeptRows(const JobContext& context) const {
  const auto is_empty = [&](Connection& connection) {
    return connection.Query(fmt::format("SELECT 1 FROM {} LIMIT 1", target_.table.root().name))
        .empty();
  };
  if (Ignores(context, Removal::kTruncate) || !client_.WithConnection(is_empty)) return;
  Fail(ErrorKind::kContinuity,
       "{} is empty, and has been truncated or made anew since this job wrote to it, so it would "
       "get only the later changes. If that is meant, {}.",
       target_.table.label(), HowToIgnore(Removal::kTruncate));
}

void TableWriter::Resume(const Claim& claim, int64_t rows_before) {
  if (needs_progress_) progress_.emplace(target_, client_, claim, rows_before);
}

ChangeBatch TableWriter::Fit(const ChangeBatch& changes) {
  const auto fit = [this](const ChangeBatch& run) { return target_.Fit(run); };
  return WithoutReplacedRows(bad_rows_.Map(changes, ToArrow(target_.schema), fit), target_.key);
}

void TableWriter::Write(const ChangeBatch& changes) {
  lanes_.Add(progress_ ? progress_->FitMissing(changes, std::bind_front(&TableWriter::Fit, this))
                       : Fit(changes));
}

Committable TableWriter::Prepare() {
  lanes_.Drain();
  if (progress_) progress_->Prepare();
  return {};
}

// Halving the changes finds the row that is refused. It also gets past a constraint that each
// change satisfies in its turn, but that the merged statements break on the way.
void TableWriter::Apply(const ChangeBatch& changes, int64_t end) {
  try {
    RunAcrossDroppedPartitions(changes, end);
    return;
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::kData) throw;
    if (changes.num_rows() == 1) {
      PassOver(changes, end, error);
      return;
    }
    if (!may_repeat()) {
      Fail(ErrorKind::kData,
           "{} refuses one of {} rows, and may have stored some of the others. {}",
           target_.table.label(), changes.num_rows(), error.what());
    }
  }
  const int64_t half = changes.num_rows() / 2;
  Apply(changes.Slice(0, half), end - changes.num_rows() + half);
  Apply(changes.Slice(half, changes.num_rows()), end);
}

void TableWriter::PassOver(const ChangeBatch& change, int64_t end, const ServerError& error) {
  const bool could_upsert = target_.key.empty() && error.code() == sqlstate::kUniqueViolation &&
                            !target_.options.uses_copy();
  const Names culprits = FindCulprits(error, *change.rows());
  try {
    target_.FailRow(
        *change.rows(), culprits,
        fmt::format("{}{}", error.what(),
                    could_upsert ? " To apply rows by that key, name it in primary_key." : ""));
  } catch (const Error& refusal) {
    bad_rows_.Tolerate(refusal);
    bad_rows_.Record(std::array{DeadLetter::Of(change, 0, refusal.what())});
  }
  // The row that it was to replace must not stay.
  if (change.kind(0) == RowKind::kUpdateAfter &&
      target_.options.deletes != DeleteStrategy::kIgnore) {
    Apply(ChangeBatch(change.rows(), {RowKind::kDelete}), end);
  }
}

void TableWriter::RunAcrossDroppedPartitions(const ChangeBatch& changes, int64_t end) {
  try {
    Run(changes, end);
  } catch (const ServerError& error) {
    const bool lacks_partition =
        error.kind() == ErrorKind::kNotFound || error.code() == sqlstate::kCheckViolation;
    if (!lacks_partition || !router_.is_active() || !may_repeat()) throw;
    router_.Forget();
    Run(changes, end);
  }
}

void TableWriter::Run(const ChangeBatch& changes, int64_t end) {
  std::vector<Operation> operations;
  for (const Operation& merged : MergeIntoOperations(target_, changes)) {
    for (const Operation& routed : router_.Route(merged)) {
      std::ranges::move(SplitIntoStatements(target_, routed), std::back_inserter(operations));
    }
  }
  for (Operation& operation : operations) operation.is_of_inserts = changes.inserts_only();
  if (progress_) {
    dialect_->RunOnce(operations,
                      [&](Connection& connection) { return progress_->Record(connection, end); });
  } else {
    dialect_->Run(operations);
  }
  for (const Operation& done : operations) {
    (done.action == Operation::Action::kDelete ? rows_deleted_ : rows_written_) +=
        done.rows->num_rows();
  }
}

Names TableWriter::FindCulprits(const ServerError& error, const arrow::RecordBatch& row) const {
  if (!error.culprit().column.empty()) return {error.culprit().column};
  return client_.WithConnection([&](Connection& connection) {
    Names columns =
        connection
            .QueryCatalog(fmt::format(
                R"(SELECT ARRAY(SELECT DISTINCT attname FROM pg_attribute WHERE attrelid = ANY ({0}) AND (
             EXISTS (SELECT FROM pg_constraint WHERE conname = {1}
                     AND (conrelid = attrelid AND attnum = ANY (conkey) OR contypid = atttypid))
             OR EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid
                        WHERE relname = {1} AND indrelid = attrelid AND attnum = ANY (indkey)))))",
                target_.table.MemberOids(), QuoteLiteral(error.culprit().constraint)))[0]
            .List();
    // The server does not say which value it could not read.
    for (size_t i = 0; i < target_.columns.size() && columns.empty(); ++i) {
      const TargetColumn& column = target_.columns[i];
      Statement probe;
      const std::string value = column.AddValue(*row.column(static_cast<int>(i)), 0, probe);
      const PgType& type = column.stored.type;
      // A cast would cut such a value to its length.
      probe.sql =
          type.scalar == Scalar::kOther && type.modifier >= 0
              ? fmt::format("SELECT FROM json_to_record(json_build_object('v', {})) t (v {})",
                            value, type.name)
              : fmt::format("SELECT {}::{}", value, type.name);
      try {
        connection.Execute(probe);
      } catch (const ServerError& refusal) {
        if (refusal.kind() == ErrorKind::kData) columns.push_back(column.stored.name);
      }
    }
    return columns;
  });
}

}  // namespace tailrace::postgres
