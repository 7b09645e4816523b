#include "hologres/source.h"

#include <array>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "core/schema.h"
#include "hologres/catalog.h"
#include "hologres/declaration.h"
#include "hologres/enumerator.h"
#include "hologres/lookup.h"
#include "hologres/query.h"
#include "hologres/reader.h"
#include "postgres/enumerator.h"
#include "postgres/key_lookup.h"
#include "postgres/reader.h"
#include "postgres/scan/scan_query.h"

namespace tailrace::hologres {
namespace {

using postgres::ChangeLogMode;
using postgres::Metadata;

Read IdentifiedRead(const ConnectorOptions& options, Names key, ReadRequest request,
                    JobContext context) {
  Read read{{options.common, std::move(key), std::move(request), std::move(context)},
            options.hologres};
  read.options.client.retry.metrics = read.context.metrics;
  read.Identify();
  return read;
}

/// Throws for an option that would change the result, and that this server cannot honour.
void CheckOptionsApply(const Read& read) {
  const auto& stream = read.options.stream;
  if (stream && read.hologres.wants_holohub) {
    Fail(ErrorKind::kUnsupported,
         "binlog_read_mode='HOLOHUB' names a service that the vendor has retired. Use 'AUTO'.");
  }
  if (!read.engine && !read.hologres.logical_partitions.columns.empty()) {
    Fail(ErrorKind::kUnsupported, "PostgreSQL has no logical partitions; use filter().");
  }
  if (read.engine && stream && stream->publication) {
    Fail(ErrorKind::kUnsupported,
         "Hologres is read with no slot or publication. Leave 'slot.name' and 'publication.name' "
         "out.");
  }
}

void InferFromCatalog(ConnectorOptions& options, TableDefinition& definition,
                      const std::stop_token& stop) {
  const Read read = IdentifiedRead(options, {}, {}, JobContext().StoppedBy(stop));
  const Table table = read.options.ScanClient(stop).WithConnection(
      [&](Connection& connection) { return DescribeEither(connection, read); });
  Schema& schema = definition.schema.emplace();
  for (const postgres::Column& column : table.columns) {
    const DataType type = InferType(column.type);
    schema.push_back({column.name, column.not_null ? type.NotNull() : type});
  }
  if (definition.primary_key.empty() && table.primary_key() != nullptr) {
    definition.primary_key = table.primary_key()->columns;
  }
  if (options.common.stream) options.common.stream->prefer_physical_columns = true;
}

/// From the first line of EXPLAIN.
int64_t EstimatedRows(const std::string& plan) {
  static const std::regex kRows(R"( rows=(\d{1,18}))");
  std::smatch match;
  return std::regex_search(plan, match, kRows) ? std::stoll(match.str(1)) : 0;
}

StreamProperties PropertiesOf(const postgres::ReadOptions& options, Schema schema,
                              const Names& key) {
  StreamProperties properties{
      .schema = KeyedBy(std::move(schema), key), .bounded = !options.stream, .key = key};
  if (!options.stream) return properties;

  switch (options.stream->mode) {
    case ChangeLogMode::kAll:
      properties.change_mode = ChangeMode::kRetract;
      break;
    case ChangeLogMode::kUpsert:
      if (key.empty()) {
        Fail(ErrorKind::kInvalidArgument,
             "binlog_change_log_mode='UPSERT' needs primary_key, and the table has none.");
      }
      properties.change_mode = ChangeMode::kUpsert;
      break;
    case ChangeLogMode::kAllAsAppendOnly:
      properties.key.clear();
      break;
  }
  properties.starts_mid_history = properties.change_mode != ChangeMode::kInsertOnly &&
                                  options.stream->startup != postgres::StartupMode::kInitial;
  for (const Field& field : properties.schema) {
    const auto metadata = postgres::MetadataNamed(field.name);
    if (metadata == Metadata::kLsn || metadata == Metadata::kEventType ||
        metadata == Metadata::kTimestamp) {
      properties.event_columns.push_back(field.name);
    }
  }
  return properties;
}

Read Begin(const ConnectorOptions& options, const Names& key, const ReadRequest& request,
           const JobContext& context) {
  Read read = IdentifiedRead(options, key, request, context);
  CheckOptionsApply(read);
  return read;
}

class TableSource final : public Source, public Declared {
 public:
  TableSource(ConnectorOptions options, Schema schema, Names key, Options given = {})
      : given_(std::move(given)),
        options_(std::move(options)),
        key_(std::move(key)),
        properties_(PropertiesOf(options_.common, std::move(schema), key_)) {}

  const StreamProperties& properties() const override { return properties_; }

  bool caps_batches() const override {
    const postgres::ReadOptions& common = options_.common;
    return common.scan.batch_rows || (common.stream && common.stream->batch_rows);
  }

  Names FindKey(const JobContext& context) const override {
    const Read read = IdentifiedRead(options_, key_, {}, context);
    const Table table =
        read.options.ScanClient(context.stop).WithConnection([&](Connection& connection) {
          return DescribeEither(connection, read);
        });
    const postgres::UniqueKey* const key = table.KeyWithin(key_);
    if (key == nullptr) return key_;  // A view's is taken on trust, and a table's is refused later.
    return key->immediate ? key->columns : Names();
  }

  std::shared_ptr<const LookupTable> AsLookupTable() const override;

  // Each shard of Hologres has its own log and no snapshot, so there is nothing to share.
  bool ReadsTogetherWith(const Source& other, const JobContext& context) const override {
    const auto* const table = dynamic_cast<const TableSource*>(&other);
    return table != nullptr && postgres::CanShare(options_.common, table->options_.common) &&
           !IdentifiedRead(options_, key_, {}, context).engine;
  }

  std::shared_ptr<const Source> With(std::span<const TableRead> others) const override {
    auto together = std::make_shared<TableSource>(*this);
    together->others_.assign(others.begin(), others.end());
    return together;
  }

  Names Describe(const ReadRequest& request) const override {
    const postgres::ReadOptions& common = options_.common;
    Names lines{fmt::format("{} {}", common.stream ? "Follow" : "Scan", common.table),
                "columns: " + Join(NamesOf(request.columns))};
    if (!common.partition_values.empty())
      lines.push_back("partitions: " + Join(common.partition_values));
    if (common.scan.push_filters) {
      for (const auto& filter : request.filters) {
        lines.push_back("filter offered to the server: " + filter.ToString());
      }
    }
    if (request.limit && (common.scan.push_filters || request.filters.empty())) {
      lines.push_back(fmt::format("limit offered to the server: {}", *request.limit));
    }
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  std::string Identity() const override {
    const postgres::ReadOptions& common = options_.common;
    const LogicalPartitions& logical = options_.hologres.logical_partitions;
    nlohmann::json identity{{"table", common.table}, {"key", key_}};
    if (common.partition_mode == postgres::PartitionMode::kStatic)
      identity["partitions"] =
          std::set(common.partition_values.begin(), common.partition_values.end());
    if (!logical.columns.empty())
      identity["logical partitions"] = std::pair(logical.columns, logical.values);
    if (const auto& stream = common.stream) {
      constexpr std::array kModes{"ALL", "UPSERT", "ALL_AS_APPEND_ONLY"};
      identity["changes"] = kModes.at(static_cast<size_t>(stream->mode));
      if (stream->slot) identity["slot"] = *stream->slot;
      if (stream->publication) identity["publication"] = *stream->publication;
    }
    return identity.dump();
  }

  Declaration Declare() const override {
    Declaration table = DeclareTable(given_, ConnectorOptions::Declarations(), key_);
    if (const auto& stream = options_.common.stream; stream && stream->prefer_physical_columns)
      table.options["scan.prefer.physical-column.over.metadata-column"] = "true";
    // Unless it is told otherwise, the cluster makes room for as many readers as it has.
    for (const OptionInfo& option : ConnectorOptions::Declarations()) {
      const bool is_of_pool =
          option.key.starts_with("connection.pool.") || option.key == "connection.max-idle-ms";
      if (is_of_pool && table.options[option.key] == option.fallback)
        table.options.erase(option.key);
    }
    // Here either of the two options is enough, and Flink would else ask for one key at a time.
    if (AsciiLower(Trim(table.options["lookup.async"])) == "true") table.options["async"] = "true";
    return table;
  }

  Declaration DeclareDimension() const override {
    Declaration table = Declare();
    table.options["source.binlog"] = "false";  // A batch job refuses any table that is a stream.
    return table;
  }

  ReadPreview Preview(const ReadRequest& request, const JobContext& context) const override {
    const Read read = Begin(options_, key_, request, context);
    return read.options.ScanClient(context.stop).WithConnection([&](Connection& connection) {
      const Table table = DescribeEither(connection, read);
      const std::string query = read.engine ? ShardQuery(read, table, {read, table}, {}).sql
                                            : postgres::ScanQuery(read, {table}, connection).sql;
      return ReadPreview{query, EstimatedRows(connection.Query("EXPLAIN " + query)[0].Text())};
    });
  }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                    const JobContext& context) const override {
    const Read read = Begin(options_, key_, request, context);
    return read.engine ? MakeEnumerator(read) : postgres::MakeEnumerator(WithOthers(read));
  }

  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& request,
                                                     const JobContext& context,
                                                     const std::string& state) const override {
    const Read read = Begin(options_, key_, request, context);
    return read.engine ? hologres::RestoreEnumerator(read, state)
                       : postgres::RestoreEnumerator(WithOthers(read), state);
  }

  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const override {
    const Read read = Begin(options_, key_, request, context);
    return read.engine ? MakeReader(read) : postgres::MakeReader(WithOthers(read));
  }

 private:
  postgres::DatabaseRead WithOthers(const postgres::TableRead& first) const {
    postgres::DatabaseRead all{{first}};
    for (const auto& [source, request] : others_) {
      const auto& other = dynamic_cast<const TableSource&>(*source);
      const Read read = Begin(other.options_, other.key_, request, first.context);
      all.tables.push_back(read);
    }
    return all;
  }

  Options given_;
  ConnectorOptions options_;
  Names key_;
  StreamProperties properties_;
  /// The tables that are read together with this one.
  std::vector<TableRead> others_;
};

class KeyedTable final : public LookupTable {
 public:
  KeyedTable(ConnectorOptions options, Schema schema, Names key)
      : options_(std::move(options)), schema_(std::move(schema)), key_(std::move(key)) {
    options_.common.stream.reset();
    options_.common.scan.push_filters |= options_.common.lookup.push_filters;
    KeepSkippedByLookups(options_.skipped);
  }

  const LookupOptions& options() const override { return options_.common.lookup; }

  Names Describe(const LookupRequest& request) const override {
    Names lines{options_.common.table};
    if (options_.common.lookup.push_filters && !request.filters.empty())
      lines.emplace_back("filters are offered to the server");
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  std::unique_ptr<LookupReader> Open(const LookupRequest& request,
                                     const JobContext& context) const override {
    const Read read = Begin(options_, key_, {request.columns, request.filters}, context);
    return read.engine ? hologres::OpenLookup(read, request.key)
                       : postgres::OpenLookup(read, request.key);
  }

  std::shared_ptr<const Source> Scan() const override {
    return std::make_shared<TableSource>(options_, schema_, key_);
  }

 private:
  ConnectorOptions options_;
  Schema schema_;
  Names key_;
};

std::shared_ptr<const LookupTable> TableSource::AsLookupTable() const {
  return std::make_shared<KeyedTable>(options_, properties_.schema, key_);
}

}  // namespace

std::shared_ptr<const Source> MakeSource(const Options& options, TableDefinition definition,
                                         const std::stop_token& stop) {
  const bool may_have_key = !definition.schema || !definition.primary_key.empty();
  ConnectorOptions parsed = ConnectorOptions::Parse(options, may_have_key);
  if (!definition.schema) InferFromCatalog(parsed, definition, stop);
  return std::make_shared<TableSource>(std::move(parsed), std::move(definition.schema).value(),
                                       std::move(definition.primary_key), options);
}

}  // namespace tailrace::hologres
