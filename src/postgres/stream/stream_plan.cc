#include "postgres/stream/stream_plan.h"

#include "postgres/push_down.h"
#include "postgres/stream/preflight.h"
#include "postgres/stream/table_watch.h"

namespace tailrace::postgres {
namespace {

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

/// Has the claim record what the stream makes under its name: all that the user does not bring.
std::optional<Holding> RecordHolding(const TableRead& read) {
  const StreamOptions& options = read.options.stream.value();
  const std::optional<Claim>& claim = read.context.claim;
  if (!claim || options.slot) return std::nullopt;
  Holding holding{claim->name, options.publication ? "" : claim->name};
  Record(*claim, read.options.client.login, holding);
  return holding;
}

void SeekStartTime(const TableRead& read, Origin now, StreamSplit& split) {
  split.seeks_start = true;
  split.start_micros = read.StartMicros();
  split.start_is_covered = now.micros <= split.start_micros;
  if (!split.start_is_covered && !read.options.stream.value().slot) FailHistoryIsGone();
}

}  // namespace

StreamPlan PlanStream(const DatabaseRead& read, const std::string& server) {
  const StreamOptions& options = read.any().options.stream.value();
  const Client client = read.StreamClient();
  Lease connection = client.Acquire();
  StreamPlan plan;
  const std::optional<Holding> holding = RecordHolding(read.any());
  if (holding) plan.holding = std::make_unique<ProvisionalHolding>(client, *connection, *holding);
  const bool takes_snapshot = options.startup == StartupMode::kInitial;
  const bool makes_slot = !options.slot || takes_snapshot;
  const bool has_twin_slots = !options.slot && !holding;
  CheckServerCanStream(*connection, (makes_slot ? 1 : 0) + (has_twin_slots ? 1 : 0));
  std::vector<Wanted> wanted;
  for (const TableRead& table : read.tables) wanted.push_back(Admit(*connection, table));
  if (!options.slot && options.startup == StartupMode::kEarliestOffset) FailHistoryIsGone();
  SweepPublications(*connection);

  StreamSplit split{.server = server};
  const std::string name = holding ? holding->slot : NewTemporaryName();
  split.slot = options.slot.value_or(holding ? name : name + "_stream");
  // Lasts only until its snapshot has been taken over.
  std::unique_ptr<Connection> maker;
  if (has_twin_slots) {
    plan.anchor = std::make_unique<HeldSlot>(client, name, name, split.slot);
  } else if (makes_slot) {
    maker = client.ConnectForReplication(name);
  }

  // A slot cannot use a publication that is newer than its changes, so this comes first.
  split.publication = options.publication.value_or(name);
  if (!options.publication) {
    if (!holding) plan.publication = std::make_unique<TemporaryPublication>(client, name);
    CreatePublication(client, *connection, name, wanted);
  }
  for (const Wanted& one : wanted) {
    split.tables.push_back(
        {one.table, PublicationVersion(*connection, split.publication, one.table)});
  }

  if (options.slot) split.position.lsn = CheckUsersSlot(*connection, *options.slot);
  SlotStart start;
  if (plan.anchor) start = plan.anchor->Create();
  // Beside the user's slot, one is made only for a snapshot at a known position.
  if (maker) start = CreateSlot(client, *maker, name, /*is_temporary=*/!holding);
  const Origin now = ServerNow(*connection);
  connection.reset();
  if (makes_slot) {
    split.position.lsn = start.lsn;
  } else if (options.startup == StartupMode::kLatestOffset) {
    split.position.lsn = now.lsn;
  }
  if (options.start_time) SeekStartTime(read.any(), now, split);
  if (takes_snapshot) {
    plan.snapshot = PlanSnapshot(read, read.ScanClient(), start.snapshot, {start.lsn, now.micros});
  }
  if (has_twin_slots) {
    split.anchor = name;
    plan.stand_in = std::make_unique<HeldSlot>(client, name, split.slot, name);
    plan.stand_in->CopyTwin();
  }
  plan.changes = Serialize(split);
  if (!has_twin_slots) plan.retained_wal = std::make_unique<RetainedWal>(read, split.slot);
  return plan;
}

StreamPlan ResumeStream(const DatabaseRead& read, const EnumeratorState& saved) {
  RecordHolding(read.any());
  if (saved.scans.empty()) return {.changes = saved.unassigned_changes};

  // The rest of the snapshot may take hours, which are wasted if no stream can follow it.
  auto split = std::get<StreamSplit>(ParseSplit(saved.unassigned_changes));
  const Client client = read.StreamClient();
  const std::string name = NewTemporaryName();
  const std::unique_ptr<Connection> maker = client.ConnectForReplication(name);
  CheckSlotReaches(*maker, split.slot, split.position.lsn);
  for (TableWatch& watch : WatchTables(read, split)) watch.CheckNow();
  CheckServerCanStream(*maker, 1);

  const SlotStart start = CreateSlot(client, *maker, name, /*is_temporary=*/true);
  const Origin origin{start.lsn, ServerNow(*client.Acquire()).micros};
  return {.snapshot = PlanRest(read, read.ScanClient(), saved.scans, start.snapshot, origin),
          .changes = Serialize(split),
          .retained_wal = std::make_unique<RetainedWal>(read, split.slot)};
}

}  // namespace tailrace::postgres
