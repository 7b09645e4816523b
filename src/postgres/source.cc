#include "postgres/source.h"

#include <nlohmann/json.hpp>

#include "core/schema.h"
#include "postgres/enumerator.h"
#include "postgres/reader.h"
#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {
namespace {

void InferFromCatalog(ReadOptions& options, TableDefinition& definition,
                      const std::stop_token& stop) {
  const TableRead read{.options = options};
  const Table table = options.ScanClient(stop).WithConnection(
      [&](Connection& connection) { return read.Describe(connection); });
  Schema& schema = definition.schema.emplace();
  for (const Column& column : table.columns) {
    const DataType type = InferType(column.type);
    schema.push_back({column.name, column.not_null ? type.NotNull() : type});
  }
  if (definition.primary_key.empty() && table.primary_key() != nullptr) {
    definition.primary_key = table.primary_key()->columns;
  }
  if (options.stream) options.stream->prefer_physical_columns = true;
}

StreamProperties PropertiesOf(const ReadOptions& options, Schema schema, const Names& key) {
  if (schema.empty()) Fail(ErrorKind::kInvalidArgument, "The schema needs at least one column.");
  CheckNames(schema);
  for (const std::string& name : key) {
    DataType& type = schema[IndexOf(schema, name)].type;
    type = type.NotNull();
  }
  StreamProperties properties{.schema = std::move(schema), .bounded = !options.stream, .key = key};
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
  for (const Field& field : properties.schema) {
    const auto metadata = MetadataNamed(field.name);
    if (metadata == Metadata::kLsn || metadata == Metadata::kEventType ||
        metadata == Metadata::kTimestamp) {
      properties.event_columns.push_back(field.name);
    }
  }
  return properties;
}

class TableSource final : public Source {
 public:
  TableSource(ReadOptions options, Schema schema, Names key)
      : options_(std::move(options)),
        key_(std::move(key)),
        properties_(PropertiesOf(options_, std::move(schema), key_)) {}

  const StreamProperties& properties() const override { return properties_; }

  bool caps_batches() const override {
    return options_.scan.batch_rows || (options_.stream && options_.stream->batch_rows);
  }

  Names Describe(const ReadRequest& request) const override {
    Names lines{fmt::format("{} {}", options_.stream ? "Follow" : "Scan", options_.table),
                "columns: " + Join(NamesOf(request.columns))};
    if (options_.scan.push_filters) {
      for (const auto& filter : request.filters) {
        lines.push_back("filter offered to the server: " + filter.ToString());
      }
    }
    if (request.limit && (options_.scan.push_filters || request.filters.empty())) {
      lines.push_back(fmt::format("limit offered to the server: {}", *request.limit));
    }
    for (const std::string& option : options_.skipped) lines.push_back("skipped: " + option);
    return lines;
  }

  ReadPreview Preview(const ReadRequest& request, const JobContext& context) const override {
    const TableRead read{options_, key_, request, context};
    return options_.ScanClient(context.stop).WithConnection([&](Connection& connection) {
      const ScanQuery query(read, {read.Describe(connection)}, connection.is_utf8());
      const auto plans =
          nlohmann::json::parse(connection.Query("EXPLAIN (FORMAT json) " + query.sql)[0].Text());
      return ReadPreview{query.sql, plans.at(0).at("Plan").at("Plan Rows").get<int64_t>()};
    });
  }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                    const JobContext& context) const override {
    return MakeEnumerator({options_, key_, request, context});
  }

  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& /*request*/,
                                                     const JobContext& /*context*/,
                                                     const std::string& state) const override {
    return postgres::RestoreEnumerator(state);
  }

  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const override {
    return MakeReader({options_, key_, request, context});
  }

 private:
  ReadOptions options_;
  Names key_;
  StreamProperties properties_;
};

}  // namespace

std::shared_ptr<const Source> MakeSource(const Options& options, TableDefinition definition,
                                         const std::stop_token& stop) {
  const bool may_have_key = !definition.schema || !definition.primary_key.empty();
  ReadOptions parsed = ReadOptions::Parse(options, may_have_key);
  if (!definition.schema) InferFromCatalog(parsed, definition, stop);
  return std::make_shared<TableSource>(std::move(parsed), std::move(definition.schema).value(),
                                       std::move(definition.primary_key));
}

}  // namespace tailrace::postgres
