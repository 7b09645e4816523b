#include "hologres/planner.h"

#include <set>

#include "connector/removal.h"
#include "core/hash.h"
#include "core/problem.h"
#include "hologres/binlog/cursor.h"
#include "hologres/partition_clock.h"
#include "hologres/query.h"
#include "hologres/session.h"
#include "postgres/partitions.h"
#include "postgres/scan/row_estimate.h"

namespace tailrace::hologres {
namespace {

using postgres::Member;
using postgres::PartitionMode;
using postgres::StartupMode;
using Phase = ShardSplit::Phase;

/// The user's table at one moment.
struct Survey {
  Survey(const Read& read, Connection& connection, Table described)
      : table(std::move(described)),
        columns(read, table),
        properties(ReadMemberProperties(connection, table)) {
    for (const Member& member : table.members) {
      if (member.kind != postgres::relkind::kPartitioned) parts.push_back(&member);
    }
  }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() = default;

  ShardSplit SplitOf(const Member& part, Phase phase) {
    const Properties& own = properties[part.name];
    return {phase,
            {{part.schema, part.table}, own.table_id, own.shards},
            table.name,
            StableHash(columns.Signature())};
  }

  std::string Signature() const { return columns.Signature() + ' ' + columns.Numbers(table); }

  uint64_t DefinitionOf(const std::string& part) {
    std::string definition = std::to_string(properties[part].binlog_ttl_micros);
    for (const postgres::Column& column : table.columns)
      definition += fmt::format(" {}:{}", column.number, column.name);
    return StableHash(definition);
  }

  Table table;
  Columns columns;
  std::map<std::string, Properties> properties;
  /// The members that hold rows.
  std::vector<const Member*> parts;
};

void CheckLogicalPartitions(const Read& read, Survey& survey) {
  const Names& wanted = read.hologres.logical_partitions.columns;
  const Names& actual = survey.properties[survey.table.root().name].logical_partition_columns;
  if (wanted.empty() || (wanted.size() == actual.size() && ContainsAll(actual, wanted))) return;
  Fail(ErrorKind::kSetup, "The logical partition filter names ({}), but {} {}.", Join(wanted),
       survey.table.label(),
       actual.empty() ? "has no logical partitions"
                      : fmt::format("is partitioned by ({})", Join(actual)));
}

void CheckServerCanStream(const Read& read, Connection& connection, const Columns& columns) {
  if (read.engine < since::kSlotlessBinlog) {
    Fail(ErrorKind::kUnsupported,
         "Reading the binlog needs Hologres 2.1 or later. Upgrade, or read with binlog=False.");
  }
  const auto is_jsonb = [](const WireColumn& column) {
    return column.source.scalar == postgres::Scalar::kJsonb;
  };
  if (std::ranges::none_of(columns.stored, is_jsonb)) return;
  try {
    if (connection.Query("show hg_experimental_enable_binlog_jsonb")[0].Text() != "off") return;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) return;  // The engine has no choice any more.
    throw;
  }
  FailUntil(ErrorKind::kSetup, "The binlog carries jsonb in a private form.",
            fmt::format(
                "ALTER DATABASE {} SET hg_experimental_enable_binlog_jsonb = on",
                postgres::QuoteIdentifier(connection.Query("select current_database()")[0].Text())),
            "leave the jsonb columns out");
}

/// How many splits each part is scanned as, at most.
int GroupsOfShards(const Read& read, const Survey& survey, int readers) {
  if (ShardQuery(read, survey.table, survey.columns, {}).is_limited) return 1;
  // A checkpoint waits for each split's end, and a crash wastes what was read of it.
  if (read.context.claim) return std::numeric_limits<int>::max();
  // Each query has a cost of its own, so shards go in a few groups for each reader.
  return std::max(1, 2 * readers / std::max(1, static_cast<int>(survey.parts.size())));
}

void PlanScan(const Read& read, Survey& survey, int readers, EnumeratorState& state) {
  const int groups = GroupsOfShards(read, survey, readers);
  for (const Member* part : survey.parts) {
    ShardSplit split = survey.SplitOf(*part, Phase::kScan);
    const int shards = split.part.shards;
    const int count = std::clamp(shards, 1, groups);
    for (int group = 0; group < count; ++group) {
      split.shard = shards * group / count;
      split.end_shard = count == 1 ? 0 : shards * (group + 1) / count;
      state.ready.push_back(split);
      ++state.unfinished;
    }
  }
}

void PlanShards(const Read& read, Connection& connection, Survey& survey, const Member& part,
                StartupMode startup, EnumeratorState& state) {
  const Properties& properties = survey.properties[part.name];
  if (properties.table_id == 0) {
    Fail(ErrorKind::kSetup,
         "{} is a view or a foreign table, which has no binlog. Read it with binlog=False.",
         part.name);
  }
  if (!properties.has_binlog) {
    FailUntil(ErrorKind::kSetup, part.name + " has no binlog.",
              fmt::format("CALL set_table_property({}, 'binlog.level', 'replica')",
                          postgres::QuoteLiteral(part.name)),
              "read with binlog=False");
  }
  const bool takes_snapshot = startup == StartupMode::kInitial;
  ShardSplit split = survey.SplitOf(part, takes_snapshot ? Phase::kSnapshot : Phase::kBinlog);
  Cursors cursors(connection, part.name);
  std::vector<ShardSplit> splits;  // All or none, as the caller may try again.
  for (; split.shard < properties.shards; ++split.shard) {
    split.end_shard = split.shard + 1;
    if (startup == StartupMode::kEarliestOffset) {
      split.position = cursors.Earliest(split.shard);
    } else if (startup == StartupMode::kTimestamp) {
      split.position = cursors.From(split.shard, read.StartMicros(), properties);
    } else {
      split.position = cursors.Latest(split.shard);
    }
    split.position.not_before = state.not_before;
    splits.push_back(split);
  }
  std::ranges::move(splits, std::back_inserter(state.ready));
  state.unfinished += takes_snapshot ? properties.shards : 0;
  state.parts[part.name] = {.identity = split.part,
                            .schema_version = properties.schema_version,
                            .definition = survey.DefinitionOf(part.name)};
}

void SetWindows(const Read& read, Connection& connection, const Survey& survey,
                EnumeratorState& state) {
  if (read.options.partition_mode != PartitionMode::kDynamic) return;
  const auto clock = PartitionClock::Of(connection, survey.table, read.hologres.lateness);
  auto bounds = ReadPartitionBounds(connection, survey.table);
  for (const Member* part : survey.parts) {
    const Names& values = bounds[part->oid].values;
    if (values.size() == 1 && state.parts.contains(part->name))
      state.parts[part->name].window = clock.WindowOf(values.front());
  }
}

bool IsKnownToBeBornAPartition(Connection& connection, const Member& part) {
  try {
    return postgres::WasBornAPartition(connection, part.oid);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSchema) throw;
    return false;  // This engine's catalogue hides its row versions.
  }
}

/// True if a new partition's binlog reaches back to its first row. That of an attached table need
/// not, and one that was made while the job was down may have begun to expire.
bool IsAllInBinlog(Connection& connection, const Member& part, const Properties& properties) {
  const int64_t horizon = ServerTime(connection) - properties.binlog_ttl_micros;
  return properties.created_micros.value_or(horizon) >= horizon &&
         IsKnownToBeBornAPartition(connection, part);
}

// A binlog that was turned off and on again leaves no trace but two steps of the version. Either
// may have altered the table too, so only within a moment is that taken to explain them.
void CheckBinlogStayedOn(Survey& survey, const std::string& name, const KnownPart& known,
                         bool was_away) {
  const int64_t steps = survey.properties[name].schema_version - known.schema_version;
  if (steps < 2 || (!was_away && known.definition != survey.DefinitionOf(name))) return;
  Fail(ErrorKind::kContinuity,
       "{} was altered {} times since the job last looked, so its binlog may have been turned off "
       "for a while. If it was not, go on with extra_options "
       "{{'source.binlog.assume-stayed-on': True}}. Otherwise start the job again from a new "
       "snapshot.",
       name, steps);
}

/// True if it has changed.
bool ReviewPresentPart(const Read& read, Survey& survey, const std::string& name, KnownPart& known,
                       bool was_away) {
  const Properties& now = survey.properties[name];
  known.binlog_ttl = now.binlog_ttl_micros;
  if (CheckIdentity(known.identity, now, read)) {
    if (now.schema_version == known.schema_version) return false;
    if (!read.hologres.binlog_stayed_on) CheckBinlogStayedOn(survey, name, known, was_away);
  } else {
    NoteIgnored(
        read.context, Removal::kTruncate, name + " was truncated or rebuilt.",
        "Its old rows are not retracted, and changes to them that had not been read are lost.");
  }
  known.identity.table_id = now.table_id;
  known.schema_version = now.schema_version;
  known.definition = survey.DefinitionOf(name);
  return true;
}

/// True once it can be forgotten.
bool ReviewMissingPart(const Read& read, const Survey& survey, const KnownPart& known) {
  const std::string name = known.identity.Quoted();
  for (const auto& [new_name, properties] : survey.properties) {
    if (properties.table_id != known.identity.table_id || new_name == name) continue;
    Fail(ErrorKind::kSchema,
         "The partition {} was renamed to {}. Rename it back, or start the job again from a new "
         "snapshot.",
         name, new_name);
  }
  OnDroppedPartition(name, read);
  if (std::ssize(known.dormant) < known.identity.shards) return false;
  int64_t read_until = std::numeric_limits<int64_t>::max();
  for (const DormantShard& shard : known.dormant)
    read_until = std::min(read_until, shard.position.complete_until);
  NoteIgnored(
      read.context, Removal::kDroppedPartition,
      fmt::format("The partition {} was detached or dropped.", name),
      fmt::format("Its rows are not retracted, and changes since {} may not have been read.",
                  ToString(Instant{read_until})));
  return true;
}

/// True if any has changed.
bool ReviewKnownParts(const Read& read, Survey& survey, EnumeratorState& state, bool was_away) {
  std::set<std::string> present;
  for (const Member* part : survey.parts) {
    // One without properties was dropped between the two queries.
    if (part->parent == 0 || survey.properties[part->name].table_id != 0)
      present.insert(part->name);
  }
  bool has_changed = false;
  for (auto& [name, known] : state.parts) {
    known.is_missing = !present.contains(name);
    if (!known.is_missing) has_changed |= ReviewPresentPart(read, survey, name, known, was_away);
  }
  const size_t forgotten = std::erase_if(state.parts, [&](const auto& entry) {
    return entry.second.is_missing && ReviewMissingPart(read, survey, entry.second);
  });
  return has_changed || forgotten > 0;
}

/// True if there are any.
bool PlanNewParts(const Read& read, Connection& connection, Survey& survey,
                  EnumeratorState& state) {
  if (read.options.partition_mode == PartitionMode::kStatic) return false;
  const size_t known = state.parts.size();
  for (const Member* part : survey.parts) {
    const Properties& properties = survey.properties[part->name];
    if (state.parts.contains(part->name) || properties.table_id == 0) continue;
    const bool all_logged = IsAllInBinlog(connection, *part, properties);
    PlanShards(read, connection, survey, *part,
               all_logged ? StartupMode::kEarliestOffset : StartupMode::kInitial, state);
  }
  return state.parts.size() > known;
}

}  // namespace

EnumeratorState PlanRead(const Read& read, Connection& connection, int readers) {
  Survey survey(read, connection, DescribeRoot(connection, read));
  CheckLogicalPartitions(read, survey);
  EnumeratorState state{{survey.table.schema, survey.table.name},
                        survey.Signature(),
                        StableHash(survey.columns.Signature())};
  if (const auto& stream = read.options.stream) {
    CheckServerCanStream(read, connection, survey.columns);
    if (stream->start_time) state.not_before = read.StartMicros();
    for (const Member* part : survey.parts)
      PlanShards(read, connection, survey, *part, stream->startup, state);
    SetWindows(read, connection, survey, state);
  } else {
    PlanScan(read, survey, readers, state);
  }
  if (state.unfinished > 0 && read.hologres.logical_partitions.columns.empty()) {
    (*read.context.metrics)["source.rows_expected"] =
        postgres::EstimateRows(connection, read, survey.table);
  }
  if (survey.table.root().kind != postgres::relkind::kPartitioned || !read.options.stream) {
    state.most_readers = static_cast<int>(state.ready.size());
  }
  return state;
}

bool ReviewTable(const Read& read, Connection& connection, EnumeratorState& state, bool is_first) {
  Table table;
  try {
    table = DescribePart(connection, read, state.root).table;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    Fail(ErrorKind::kSchema,
         "The table {} was dropped or renamed. Start the job again from a new snapshot.",
         state.root.Quoted());
  }
  Survey survey(read, connection, std::move(table));
  if (survey.Signature() != state.root_columns) {
    Fail(ErrorKind::kSchema,
         "A column of {} was replaced or retyped: ({}) became ({}). Start the job again from a new "
         "snapshot.",
         survey.table.label(), state.root_columns, survey.Signature());
  }
  if (is_first) CheckServerCanStream(read, connection, survey.columns);
  const bool has_changed = ReviewKnownParts(read, survey, state, /*was_away=*/is_first);
  const bool has_grown = PlanNewParts(read, connection, survey, state);
  if (has_grown || is_first) SetWindows(read, connection, survey, state);
  return has_changed || has_grown;
}

}  // namespace tailrace::hologres
