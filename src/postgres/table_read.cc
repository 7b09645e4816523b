#include "postgres/table_read.h"

#include <array>

#include "core/secrets.h"
#include "postgres/catalog.h"
#include "postgres/partitions.h"

namespace tailrace::postgres {
namespace {

// In the order of `Metadata`.
constexpr auto kMetadataNames = std::to_array<std::string_view>(
    {"hg_binlog_lsn", "hg_binlog_event_type", "hg_binlog_timestamp_us", "hg_shard_id", "db_name",
     "table_name"});

PgType TypeOf(Metadata metadata) {
  if (metadata == Metadata::kDatabase || metadata == Metadata::kTable)
    return {"text", Scalar::kText};
  return metadata == Metadata::kShard ? PgType{"integer", Scalar::kInt4}
                                      : PgType{"bigint", Scalar::kInt8};
}

}  // namespace

std::optional<Metadata> MetadataNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kMetadataNames, name);
  if (found == kMetadataNames.end()) return std::nullopt;
  return static_cast<Metadata>(found - kMetadataNames.begin());
}

std::string MetadataText(Metadata metadata, const Table& table, Origin origin, RowKind kind) {
  // Hologres's numbers, in the order of `RowKind`.
  constexpr std::array kEventTypes{"5", "3", "7", "2"};
  switch (metadata) {
    case Metadata::kLsn:
      return std::to_string(origin.lsn);
    case Metadata::kEventType:
      return kEventTypes.at(static_cast<size_t>(kind));
    case Metadata::kTimestamp:
      return std::to_string(origin.micros);
    case Metadata::kShard:
      return "0";
    case Metadata::kDatabase:
      return table.database;
    default:
      return table.name;
  }
}

Names TableRead::NameReadings() const {
  // A URI brings libpq's conventions, and with them the search path.
  const auto schema =
      options.client.login.uri ? std::nullopt : std::optional<std::string_view>("public");
  return ReadingsOfTableName(Secrets().Resolve(options.table), schema);
}

Table TableRead::Describe(Connection& connection) const {
  Table table = DescribeTable(connection, NameReadings(), options.client.metadata_ttl);
  if (options.partition_mode == PartitionMode::kStatic)
    FixPartitions(connection, options.partition_values, table);
  return table;
}

std::vector<BoundColumn> TableRead::Bind(const Table& table) const {
  std::vector<BoundColumn> columns;
  for (const Field& field : request.columns) {
    const Column* const physical = table.FindColumn(field.name);
    const bool may_be_metadata =
        options.stream && (physical == nullptr || !options.stream->prefer_physical_columns);
    const auto metadata = may_be_metadata ? MetadataNamed(field.name) : std::nullopt;
    if (!metadata && physical == nullptr && MetadataNamed(field.name)) {
      Fail(ErrorKind::kSchema,
           "{} has no column '{}'. That is a metadata column, which needs binlog=True.",
           table.label(), field.name);
    }

    const PgType type = metadata ? TypeOf(*metadata) : table.ColumnNamed(field.name).type;
    if (!CanRead(type, field.type)) {
      Fail(ErrorKind::kSchema,
           "The column '{}' of {} is {}, which cannot be read as {}. Declare it as {}.", field.name,
           table.label(), type.name, field.type.Nullable().ToString(), InferType(type).ToString());
    }
    const bool as_text = metadata || NeedsText(type, field.type);
    columns.push_back({{field, type, as_text ? Format::kText : Format::kBinary}, metadata});
  }
  table.CheckKey(declared_key);
  return columns;
}

std::unique_ptr<RowDecoder> TableRead::MakeDecoder(const Table& table,
                                                   const std::vector<BoundColumn>& columns,
                                                   std::optional<int64_t> batch_rows) const {
  std::vector<WireColumn> wire;
  for (const BoundColumn& column : columns) wire.push_back(column.wire);
  auto decoder = std::make_unique<RowDecoder>(table.label(), std::move(wire),
                                              context.config.time_zone, batch_rows);
  decoder->TreatMisfitsAs(BadRows(context, UpsertKey()));
  return decoder;
}

Names TableRead::UpsertKey() const {
  return options.stream && options.stream->mode == ChangeLogMode::kUpsert ? declared_key : Names();
}

int64_t TableRead::StartMicros() const {
  const Timestamp start_time = options.stream.value().start_time.value();
  const TimeZone& zone = context.config.time_zone;
  const auto instant = zone.ToInstant(start_time);
  if (!instant) {
    Fail(ErrorKind::kInvalidArgument,
         "start_time {} is skipped or repeated in the time zone {}. Set table.local-time-zone to "
         "UTC, and give the time in UTC.",
         ToString(start_time), zone.name());
  }
  return instant->micros;
}

Names PhysicalNames(const std::vector<BoundColumn>& columns) {
  Names names;
  for (const BoundColumn& column : columns) {
    if (!column.metadata) names.push_back(column.name());
  }
  return names;
}

}  // namespace tailrace::postgres
