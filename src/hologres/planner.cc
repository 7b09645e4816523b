#include "hologres/planner.h"

#include <set>

#include "core/log.h"
#include "hologres/binlog/cursor.h"
#include "hologres/partition_clock.h"
#include "hologres/scan/shard_scan.h"
#include "postgres/partitions.h"

namespace tailrace::hologres {
namespace {

using postgres::Member;
using postgres::PartitionMode;
using postgres::StartupMode;
using Phase = ShardSplit::Phase;

std::vector<PartName> NamesOf(const std::vector<Member>& members) {
  std::vector<PartName> names;
  for (const Member& member : members) names.push_back({member.schema, member.table});
  return names;
}

/// The user's table at one moment.
struct Survey {
  Survey(const Read& read, Connection& connection, Table described)
      : table(std::move(described)),
        columns(read, table),
        properties(ReadProperties(connection, NamesOf(table.members))) {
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
            columns.Signature()};
  }

  std::string Signature() const { return columns.Signature() + ' ' + columns.Numbers(table); }

  std::string DefinitionOf(const std::string& part) {
    std::string definition = std::to_string(properties[part].binlog_ttl_micros);
    for (const postgres::Column& column : table.columns)
      definition += fmt::format(" {}:{}", column.number, column.name);
    return definition;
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
  Fail(ErrorKind::kSetup,
       "The binlog carries jsonb in a private form. Run: ALTER DATABASE ... SET "
       "hg_experimental_enable_binlog_jsonb = on; or leave the jsonb columns out.");
}

void PlanScan(const Read& read, Survey& survey, EnumeratorState& state) {
  const bool is_limited = ShardQuery(read, survey.table, survey.columns, {}).is_limited;
  // Each query has a cost of its own, so shards go in a few groups for each reader.
  const int groups =
      is_limited
          ? 1
          : std::max(1, 2 * state.parallelism / std::max(1, static_cast<int>(survey.parts.size())));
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
    Fail(ErrorKind::kSetup,
         "{} has no binlog. Run: CALL set_table_property({}, 'binlog.level', 'replica'); or read "
         "with "
         "binlog=False.",
         part.name, postgres::QuoteLiteral(part.name));
  }
  const bool takes_snapshot = startup == StartupMode::kInitial;
  ShardSplit split = survey.SplitOf(part, takes_snapshot ? Phase::kSnapshot : Phase::kBinlog);
  Cursors cursors(connection, part.name);
  for (; split.shard < properties.shards; ++split.shard) {
    split.end_shard = split.shard + 1;
    if (startup == StartupMode::kEarliestOffset) {
      split.position = cursors.Earliest(split.shard);
    } else if (startup == StartupMode::kTimestamp) {
      split.position = cursors.From(split.shard, read.StartMicros(), properties);
    } else {
      split.position = cursors.Latest(split.shard);
    }
    if (read.options.stream.value().start_time) split.position.not_before = read.StartMicros();
    state.ready.push_back(split);
    state.unfinished += takes_snapshot ? 1 : 0;
  }
  state.parts[part.name] = {.identity = split.part,
                            .schema_version = properties.schema_version,
                            .definition = survey.DefinitionOf(part.name),
                            .is_drained = takes_snapshot || startup == StartupMode::kLatestOffset};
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

// A binlog that was turned off and on again leaves no trace but two steps of the version.
void CheckBinlogStayedOn(Survey& survey, const std::string& name, KnownPart& known) {
  const int64_t version = survey.properties[name].schema_version;
  const int64_t steps = version - std::exchange(known.schema_version, version);
  if (steps == 0) return;
  const std::string definition = survey.DefinitionOf(name);
  if (std::exchange(known.definition, definition) != definition || steps < 2) return;
  Fail(ErrorKind::kContinuity,
       "Properties of {} were changed twice at once, so its binlog may have been turned off for a "
       "moment. Start the job again from a new snapshot.",
       name);
}

void ReviewKnownParts(Survey& survey, EnumeratorState& state) {
  std::set<std::string> present;
  for (const Member* part : survey.parts) present.insert(part->name);
  for (auto& [name, known] : state.parts) {
    if (!present.contains(name)) continue;
    CheckIdentity(known.identity, survey.properties[name], /*needs_binlog=*/true);
    CheckBinlogStayedOn(survey, name, known);
  }
  std::erase_if(state.parts, [&](const auto& entry) {
    const auto& [name, known] = entry;
    if (present.contains(name)) return false;
    if (!known.is_drained || std::ssize(known.dormant) < known.identity.shards) {
      Fail(ErrorKind::kContinuity,
           "The partition {} of {} was detached or dropped, which removes rows with no change to "
           "say "
           "so. Start the job again from a new snapshot.",
           name, survey.table.label());
    }
    LogWarning(
        fmt::format("The closed partition {} was detached or dropped. Its rows are not retracted, "
                    "and any written since {} were not read.",
                    name, ToString(Instant{known.dormant.front().position.complete_until})));
    return true;
  });
}

}  // namespace

EnumeratorState PlanRead(const Read& read, const postgres::Client& client) {
  const int64_t spare_connections = client.SpareCapacity();
  const postgres::Lease connection = client.Acquire();
  Survey survey(read, *connection, DescribeRoot(*connection, read));
  CheckLogicalPartitions(read, survey);
  EnumeratorState state{{survey.table.schema, survey.table.name}, survey.Signature()};
  state.parallelism =
      static_cast<int>(std::clamp<int64_t>(spare_connections, 1, read.context.config.parallelism));
  if (const auto& stream = read.options.stream) {
    CheckServerCanStream(read, *connection, survey.columns);
    for (const Member* part : survey.parts)
      PlanShards(read, *connection, survey, *part, stream->startup, state);
    SetWindows(read, *connection, survey, state);
  } else {
    PlanScan(read, survey, state);
  }
  if (survey.table.root().kind != postgres::relkind::kPartitioned || !read.options.stream) {
    state.parallelism = std::min<int>(state.parallelism, static_cast<int>(state.ready.size()));
  }
  return state;
}

void ReviewTable(const Read& read, Connection& connection, EnumeratorState& state) {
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
  ReviewKnownParts(survey, state);
  if (read.options.partition_mode == PartitionMode::kStatic) return;

  const size_t known = state.parts.size();
  for (const Member* part : survey.parts) {
    // One without properties was dropped again between the two queries.
    if (state.parts.contains(part->name) || survey.properties[part->name].table_id == 0) continue;
    // The binlog of an attached table need not reach back to its first row.
    const bool all_logged = IsKnownToBeBornAPartition(connection, *part);
    PlanShards(read, connection, survey, *part,
               all_logged ? StartupMode::kEarliestOffset : StartupMode::kInitial, state);
  }
  if (state.parts.size() > known) SetWindows(read, connection, survey, state);
}

}  // namespace tailrace::hologres
