#include "postgres/scan/scan_reader.h"

#include "postgres/client/server_error.h"
#include "postgres/codec/copy.h"

namespace tailrace::postgres {
namespace {

/// A result smaller than this is read without waiting for more of it to gather.
constexpr size_t kSmallResult = size_t{1} << 20;
constexpr std::chrono::milliseconds kGatherTime(1);

/// Trying again in the same snapshot is of no use.
class SnapshotSpoilt : public Error {
 public:
  /// A job that can go on in a new snapshot restarts, as it does after a lost connection.
  SnapshotSpoilt(bool can_go_on, const std::string& cause)
      : Error(can_go_on ? ErrorKind::kConnectionFailed : ErrorKind::kContinuity,
              can_go_on ? cause : cause + " Run the job again.") {}
};

// Between planning and the reader's lock, DDL can get in. TRUNCATE and rewrites ignore snapshots.
bool AreRowsInPlace(Connection& connection, const Table& table) {
  constexpr std::string_view kHasNewFile =
      "nullif(relfilenode, 0) <> coalesce(pg_relation_filenode(oid), 0)";
  std::string sql = fmt::format(
      R"(SELECT FROM pg_class WHERE oid = ANY ({0})
           AND ({3} OR to_regclass({2}) <> {1}
                OR relispartition AND pg_partition_root(oid) IS DISTINCT FROM pg_partition_root({1})))",
      table.MemberOids(), table.root().oid, QuoteLiteral(table.root().name), kHasNewFile);
  if (table.root().kind == relkind::kView) {
    // Its rows lie in the tables that were locked with it.
    sql += fmt::format(
        R"( UNION ALL SELECT FROM pg_class JOIN pg_locks ON relation = oid
            WHERE pid = pg_backend_pid() AND relkind IN ('r', 'm') AND {})",
        kHasNewFile);
  }
  return connection.QueryCatalog(sql).empty();
}

// This also takes the lock that keeps the types as they are.
void CheckTypes(Connection& connection, const std::string& begin, const Table& table,
                const Names& columns) {
  const Rows none = connection.Query(fmt::format("{} SELECT {} FROM {} LIMIT 0", begin,
                                                 QuoteIdentifiers(columns), table.root().name));
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (none.TypeOf(i) != table.FindColumn(columns[i])->base_type_oid) {
      Fail(ErrorKind::kSchema,
           "The column '{}' of {} changed its type as the scan began. Run the job again.",
           columns[i], table.label());
    }
  }
}

}  // namespace

ScanReader::ScanReader(const TableRead& read)
    : read_(read),
      client_(read.options.ScanClient(read.context.stop)),
      backoff_(client_.NewBackoff()) {}

Polled ScanReader::Poll(Deadline deadline) {
  ScanSplit& split = split_.value();
  try {
    if (!channel_) StartCopy(split);
    ReadRows(deadline);
  } catch (const SnapshotSpoilt&) {
    throw;
  } catch (const Error& error) {
    if (!Backoff::MayPass(error)) throw;
    Recover(split, error);
    return {};
  }
  Polled polled;
  split.rows_read += decoder_->num_rows();
  polled.batches = decoder_->Finish();
  polled.tables.assign(polled.batches.size(), split.index);
  if (!polled.batches.empty()) backoff_.NoteProgress();
  if (channel_.value().finished()) {
    channel_.reset();
    if (split.snapshot.empty()) EndTransaction();
    polled.finished.push_back(Serialize(split));
    split_.reset();
  }
  return polled;
}

void ScanReader::StartCopy(const ScanSplit& split) {
  const bool in_transaction = connection_ != nullptr;
  if (!in_transaction) connection_ = client_.Acquire();
  const ScanQuery query(read_, split, *connection_);
  if (!in_transaction) BeginTransaction(split, query);
  if (!decoder_)
    decoder_ = read_.MakeDecoder(split.table, query.columns, read_.options.scan.batch_rows);
  is_repeatable_ = query.is_repeatable;
  if (split.rows_read > 0 && !is_repeatable_) {
    Fail(ErrorKind::kContinuity, "This scan of {} cannot be resumed. Run the job again.",
         split.table.label());
  }
  rows_to_skip_ = split.rows_read;
  channel_.emplace(*connection_, fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", query.sql));
}

void ScanReader::BeginTransaction(const ScanSplit& split, const ScanQuery& query) {
  // A lone query takes its snapshot after its lock, and so sees a table that was just reloaded.
  const bool is_alone = split.snapshot.empty();
  std::string begin =
      BeginScan(*connection_, is_alone ? "READ COMMITTED" : "REPEATABLE READ", split.snapshot);
  if (!is_alone) {
    begin +=
        "SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; "
        "SET LOCAL enable_tidscan = on; SET LOCAL synchronize_seqscans = off;";
  }
  // The planner cannot tell how few rows lie between two composite keys.
  if (!split.range_condition.empty()) begin += "SET LOCAL enable_seqscan = off;";
  const auto is_text = [](const BoundColumn& column) {
    return column.wire.format == Format::kText;
  };
  if (std::ranges::any_of(query.columns, is_text)) begin += TextOutputSettings("SET LOCAL");
  begin += PrepareForWideRows(query.columns.size());
  try {
    CheckTypes(*connection_, begin, split.table, PhysicalNames(query.columns));
  } catch (const ServerError& error) {
    if (error.code() != sqlstate::kInvalidParameterValue &&
        error.code() != sqlstate::kUndefinedObject)
      throw;
    throw SnapshotSpoilt(
        read_.context.claim.has_value(),
        fmt::format("The snapshot of {} was lost with the connection that held it. {}",
                    split.table.label(), error.what()));
  }
  if (is_alone) return;
  if (!AreRowsInPlace(*connection_, split.table)) {
    // A stream will tell whether any rows went.
    throw SnapshotSpoilt(
        read_.context.claim && read_.options.stream,
        split.table.label() +
            " was truncated, rewritten, replaced or repartitioned while it was being read.");
  }
  connection_->Query(kBuiltInsFirst);  // A query of the catalogue resets the search path.
}

void ScanReader::ReadRows(Deadline deadline) {
  CopyChannel& channel = channel_.value();
  RowDecoder& decoder = *decoder_;
  while (true) {
    while (const auto message = channel.Next()) {
      bytes_read_ += message->size();
      const std::string_view row = CopyRowIn(*message);
      if (row.empty() || rows_to_skip_-- > 0) continue;
      StageCopyRow(row, decoder);
      if (decoder.is_full()) return;
    }
    decoder.Flush();
    if (channel.finished() || Clock::now() > deadline) return;
    if (bytes_read_ > kSmallResult) channel.LetDataGather(kGatherTime);
    if (!channel.Receive(deadline)) return;
  }
}

void ScanReader::Recover(const ScanSplit& split, const Error& failure) {
  decoder_.reset();
  channel_.reset();
  connection_.reset();
  if (split.rows_read > 0 && !is_repeatable_) {
    Fail(
        failure.kind(),
        "{} The scan of {} had delivered rows, and cannot tell where to resume. Run the job again.",
        failure.what(), split.table.label());
  }
  backoff_.WaitAfter(failure);
}

void ScanReader::EndTransaction() {
  try {
    if (const Lease connection = std::move(connection_)) connection->Query("COMMIT");
  } catch (const Error& error) {
    if (!Backoff::MayPass(error)) throw;  // A lost connection has ended it too.
  }
}

}  // namespace tailrace::postgres
