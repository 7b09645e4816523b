#include "tailrace/hologres_connector.h"

#include <array>

#include "api/datastream/functions.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "hologres/source.h"
#include "postgres/table_read.h"
#include "tailrace/sql.h"
#include "tailrace/writers.h"

namespace tailrace {
namespace {

using Configs = HologresConfigs;

constexpr std::array kCacheKeys{Configs::CACHE.key, Configs::CACHE_SIZE.key,
                                Configs::CACHE_TTL_MS.key, Configs::CACHE_EMPTY.key};

/// The error shows no value, as one may be a secret.
Options Merged(Options options, const Options& more, std::string_view origins) {
  for (const auto& [key, value] : more) {
    Require(options.try_emplace(key, value).first->second == value,
            "{} disagree on the option '{}'. Set it in one of them, or alike in both.", origins,
            key);
  }
  return options;
}

/// Without what only a change stream needs, and so would demand a key.
Options ForTableAlone(Options options) {
  options.erase(std::string(Configs::BINLOG_CHANGE_LOG_MODE.key));
  return Configuration(std::move(options)).Set(Configs::BINLOG, false).options();
}

std::string TableOf(const Options& options) {
  const auto table = options.find(Configs::TABLE.key);
  return table == options.end() ? "" : table->second;
}

Plan PlanTable(const Options& options, Schema schema, Names key) {
  return PlanRead(hologres::MakeSource(options, {std::move(schema), std::move(key)}, {}));
}

void CheckColumns(const HologresConnectionParam& param, const Schema& declared,
                  const HologresTableSchema& table) {
  Require(TableOf(param.options()) == table.table_name(),
          "The connection parameters name the table '{}', and the HologresTableSchema is of '{}'.",
          TableOf(param.options()), table.table_name());
  const Names names = NamesOf(table.fields());
  for (const Field& field : declared) {
    if (Contains(names, field.name)) continue;
    Fail(ErrorKind::kSchema, "{} has no column '{}'.{}", table.table_name(), field.name,
         SuggestNearest(field.name, names));
  }
}

Options SourceOptions(Options options, const TableSchema& schema, StartupMode startup_mode,
                      const std::string& table_name, bool has_predicate) {
  Configuration arguments;
  arguments.Set(Configs::BINLOG_STARTUP_MODE, startup_mode);
  if (!table_name.empty()) arguments.Set(Configs::TABLE, table_name);
  Configuration config(
      Merged(std::move(options), arguments.options(), "The source's arguments and configuration"));
  const auto is_set = [&](auto option) { return config.options().contains(option.key); };
  if (schema.primary_key().empty() && !is_set(Configs::BINLOG_CHANGE_LOG_MODE)) {
    config.Set(Configs::BINLOG_CHANGE_LOG_MODE, BinlogChangeLogMode::kAll);
  }
  if (has_predicate && !is_set(Configs::FILTER_PUSH_DOWN) &&
      !is_set(Configs::BINLOG_FILTER_PUSH_DOWN) && !is_set(Configs::LOOKUP_FILTER_PUSH_DOWN)) {
    config.Set(Configs::FILTER_PUSH_DOWN, true);
  }
  return config.options();
}

Field MetadataField(const std::string& name) {
  using enum postgres::Metadata;
  const auto metadata = postgres::MetadataNamed(name);
  Require(metadata.has_value(),
          "'{}' is no metadata column. They are hg_binlog_lsn, hg_binlog_event_type, "
          "hg_binlog_timestamp_us, hg_shard_id, db_name and table_name.",
          name);
  if (metadata == kDatabase || metadata == kTable) return {name, DataType::String()};
  return {name, metadata == kShard ? DataType::Int32() : DataType::Int64()};
}

std::string PolicyNamed(std::string_view name) {
  const std::string policy = AsciiUpper(Trim(name));
  Require(policy == "NONE" || policy == "LRU" || policy == "ALL",
          "A cache cannot be '{}'. It takes: NONE, LRU, ALL.", name);
  return policy == "NONE" ? "None" : policy;
}

Options LookupOptionsOf(Options options, const CacheStrategy& cache, bool is_async) {
  std::erase_if(options, [](const auto& option) { return Contains(kCacheKeys, option.first); });
  options.insert(cache.options().begin(), cache.options().end());
  Configuration function;
  function.Set(Configs::LOOKUP_ASYNC, is_async);
  if (!is_async) function.Set(Configs::ASYNC, false);
  return Merged(std::move(options), function.options(),
                "The lookup function's class and its reader's parameters");
}

}  // namespace

HologresTableSchema HologresTableSchema::Get(const HologresConnectionParam& param,
                                             const std::stop_token& stop) {
  const auto source = hologres::MakeSource(ForTableAlone(param.options()), {}, stop);
  return {TableSchema(source->properties().schema, source->properties().key),
          TableOf(param.options())};
}

HologresBinlogSource::HologresBinlogSource(const HologresConnectionParam& param,
                                           const TableSchema& schema, const Configuration& config,
                                           StartupMode startup_mode, const std::string& table_name,
                                           std::string_view predicate, int64_t max_records,
                                           const std::set<std::string>& null_values,
                                           const Names& metadata_columns) {
  Require(max_records >= kNoLimit, "max_records cannot be {}; -1 means no limit.", max_records);
  const bool has_predicate = !Trim(predicate).empty();
  const Options options = SourceOptions(
      Merged(param.options(), config.options(), "The source's parameters and configuration"),
      schema, startup_mode, table_name, has_predicate);
  Schema columns = schema.fields();
  std::ranges::transform(metadata_columns, std::back_inserter(columns), MetadataField);

  plan_ = PlanTable(options, std::move(columns), schema.primary_key());
  const bool is_scan = plan_->output.bounded;
  Require(!is_scan || (startup_mode == StartupMode::kInitial && metadata_columns.empty()),
          "With BINLOG false, a source has no metadata columns, and only StartupMode::kInitial.");
  if (has_predicate) plan_ = Extend(plan_, FilterStep{ParseSql(predicate)});
  if (max_records != kNoLimit) plan_ = Extend(plan_, FirstChangesStep{max_records});
  if (!null_values.empty()) {
    plan_ = datastream::PlanNullValues(plan_, NamesOf(schema.fields()), null_values);
  }
}

CacheConfig CacheConfig::CreateCacheConfig(const Configuration& config, std::string_view fallback) {
  CacheConfig cache;
  Options& options = cache.strategy_.options_;
  std::ranges::copy_if(config.options(), std::inserter(options, options.end()),
                       [](const auto& option) { return Contains(kCacheKeys, option.first); });
  std::string& policy =
      options.try_emplace(std::string(Configs::CACHE.key), PolicyNamed(fallback)).first->second;
  policy = PolicyNamed(policy);
  return cache;
}

HologresJDBCReader HologresJDBCReader::CreateTableReader(const HologresConnectionParam& param,
                                                         const TableSchema& schema,
                                                         Names lookup_keys,
                                                         const HologresTableSchema& table) {
  CheckColumns(param, schema.fields(), table);
  Require(!lookup_keys.empty(), "A reader of {} needs at least one lookup key.",
          table.table_name());
  for (const std::string& name : lookup_keys) {
    IndexOf(schema.fields(), name);
    Require(std::ranges::count(lookup_keys, name) == 1, "The lookup keys name '{}' twice.", name);
  }
  const bool takes_key =
      schema.primary_key().empty() && ContainsAll(NamesOf(schema.fields()), table.primary_key());
  return {ForTableAlone(param.options()),
          takes_key ? TableSchema(schema.fields(), table.primary_key()) : schema,
          std::move(lookup_keys)};
}

HologresLookupFunction::HologresLookupFunction(std::string name, const TableSchema& schema,
                                               Names lookup_keys, const CacheStrategy& cache,
                                               const HologresJDBCReader& reader,
                                               bool has_primary_key, bool is_async)
    : name_(std::move(name)), keys_(std::move(lookup_keys)) {
  const Names& primary_key = reader.schema_.primary_key();
  Require(std::ranges::is_permutation(keys_, reader.keys_),
          "'{}' has the lookup keys ({}), and its reader has ({}).", name_, Join(keys_),
          Join(reader.keys_));
  Require(!has_primary_key || (!primary_key.empty() && ContainsAll(keys_, primary_key)),
          "The lookup keys ({}) of '{}' do not hold its primary key, so a row may have several "
          "matches. Pass false for has_primary_key.",
          Join(keys_), name_);
  Require(schema.primary_key().empty() ||
              std::ranges::is_permutation(schema.primary_key(), primary_key),
          "The schemas of '{}' and of its reader have different primary keys.", name_);
  for (const std::string& key : keys_) IndexOf(schema.fields(), key);
  Schema columns = reader.schema_.fields();
  for (const auto& [column, type] : schema.fields()) {
    DataType& read = columns[IndexOf(columns, column)].type;
    Require(read.Nullable() == type.Nullable(),
            "The column '{}' is {} for '{}', and {} for its reader. Declare the two alike.", column,
            type.ToString(), name_, read.ToString());
    if (!type.nullable()) read = type;
  }
  dimension_ = datastream::PlanSelect(
      PlanTable(LookupOptionsOf(reader.options_, cache, is_async), std::move(columns), primary_key),
      NamesOf(schema.fields()));
}

HologresJDBCWriter HologresJDBCWriter::CreateRowDataWriter(const HologresConnectionParam& param,
                                                           const TableSchema& schema,
                                                           const HologresTableSchema& table,
                                                           const std::vector<int>& target_columns) {
  const Schema& fields = schema.fields();
  Schema written = target_columns.empty() ? fields : Schema();
  for (const int position : target_columns) {
    Require(position >= 0 && position < std::ssize(fields),
            "There is no target column {} in a schema of {}.", position, fields.size());
    written.push_back(fields[position]);
  }
  CheckColumns(param, written, table);
  Require(ContainsAll(NamesOf(written), schema.primary_key()),
          "The target columns must hold the primary key ({}).", Join(schema.primary_key()));
  return {param.options(), TableSchema(std::move(written), schema.primary_key())};
}

HologresSinkFunction::HologresSinkFunction(const HologresConnectionParam& param,
                                           const HologresJDBCWriter& writer)
    : columns_(writer.written_.fields()),
      destination_(ToHologres(
          Merged(param.options(), writer.options_, "The parameters of the sink and of its writer"),
          writer.written_.primary_key())) {}

}  // namespace tailrace
