#include "postgres/stream/stream_plan.h"

#include "postgres/push_down.h"
#include "postgres/stream/preflight.h"

namespace tailrace::postgres {
namespace {

Origin ServerNow(Connection& connection) {
  const Rows now = connection.QueryCatalog(
      "SELECT pg_current_wal_insert_lsn(), (extract(epoch FROM clock_timestamp()) * 1e6)::int8");
  Rows::Row row = now[0];
  return {ParseLsn(row.Text()), row.Number<int64_t>()};
}

[[noreturn]] void FailHistoryIsGone() {
  Fail(ErrorKind::kSetup,
       "PostgreSQL keeps past changes only for a replication slot, so EARLIEST_OFFSET and a "
       "start_time in the past need one: pass extra_options 'slot.name' and 'publication.name'. "
       "Without one, use binlog_startup_mode 'INITIAL' or 'LATEST_OFFSET'.");
}

/// The conditions that a publication can evaluate. One that names a column outside the replica
/// identity would make the application's updates fail.
Names RowFilter(const TableRead& read, std::vector<BoundColumn> columns, const Names& identity,
                TextComparisons text) {
  // The server turns an update that crosses the filter into an insert or a delete.
  const bool shows_event_type = std::ranges::any_of(
      columns, [](const BoundColumn& column) { return column.metadata == Metadata::kEventType; });
  if (!read.options.stream.value().push_filters || shows_event_type) return {};
  std::erase_if(columns, [&](const auto& column) { return !Contains(identity, column.name()); });
  return TranslateFilters(read.request.filters, columns, text);
}

/// Throws unless the table can be followed as the read asks.
Wanted Admit(Connection& connection, const TableRead& read) {
  Table table = read.Describe(connection);
  const std::vector<BoundColumn> columns = read.Bind(table);
  const Names identity = CheckTableCanStream(connection, read, table, columns);
  if (const auto& publication = read.options.stream.value().publication)
    CheckPublishesAll(connection, *publication, table, PhysicalNames(columns));
  return {std::move(table), RowFilter(read, columns, identity, TextComparisonsOf(connection))};
}

}  // namespace

StreamPlan PlanStream(const DatabaseRead& read) {
  const StreamOptions& options = read.any().options.stream.value();
  const Client client = read.StreamClient();
  Lease connection = client.Acquire();
  CheckServerCanStream(*connection, read.any());
  std::vector<Wanted> wanted;
  for (const TableRead& table : read.tables) wanted.push_back(Admit(*connection, table));
  if (!options.slot && options.startup == StartupMode::kEarliestOffset) FailHistoryIsGone();
  SweepPublications(*connection);

  StreamPlan plan;
  StreamSplit split;
  const std::string name = NewTemporaryName();
  const bool takes_snapshot = options.startup == StartupMode::kInitial;
  split.slot = options.slot.value_or(name + "_stream");
  if (!options.slot || takes_snapshot)
    plan.anchor = std::make_unique<HeldSlot>(client, name, name, split.slot);

  // A slot cannot use a publication that is newer than its changes, so this comes first.
  split.publication = options.publication.value_or(name);
  if (!options.publication) {
    plan.publication = std::make_unique<TemporaryPublication>(client, name);
    plan.publication->Create(*connection, wanted);
  }
  for (const Wanted& one : wanted) {
    split.tables.push_back(
        {one.table, PublicationVersion(*connection, split.publication, one.table)});
  }

  if (options.slot) split.position.lsn = CheckUsersSlot(*connection, *options.slot);
  const HeldSlot::Start start = plan.anchor ? plan.anchor->Create() : HeldSlot::Start{};
  const Origin now = ServerNow(*connection);
  connection.reset();
  if (plan.anchor) {
    split.position.lsn = start.lsn;
  } else if (options.startup == StartupMode::kLatestOffset) {
    split.position.lsn = now.lsn;
  }
  if (options.start_time) {
    split.seeks_start = true;
    split.start_micros = read.any().StartMicros();
    split.start_is_covered = now.micros <= split.start_micros;
    if (!split.start_is_covered && !options.slot) FailHistoryIsGone();
  }
  if (takes_snapshot) {
    plan.snapshot = PlanSnapshot(read, read.ScanClient(), start.snapshot, {start.lsn, now.micros});
  }
  if (options.slot) {
    plan.anchor.reset();  // It was made only for a snapshot at a known position.
  } else {
    split.anchor = name;
    plan.stand_in = std::make_unique<HeldSlot>(client, name, split.slot, name);
    plan.stand_in->CopyTwin();
  }
  plan.changes = Serialize(split);
  return plan;
}

}  // namespace tailrace::postgres
