#include "postgres/read_options.h"

#include "core/calendar.h"

namespace tailrace::postgres {
namespace {

constexpr int64_t kVendorBatchSize = 512;

template <typename... Args>
void Require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) Fail(ErrorKind::kInvalidArgument, message, std::forward<Args>(args)...);
}

/// Left at the vendor's default, the engine sizes batches itself.
std::optional<int64_t> BatchCap(OptionReader& read, const OptionName& name) {
  const int64_t rows = read.Integer(name, 1, kVendorBatchSize);
  return rows == kVendorBatchSize ? std::nullopt : std::optional(rows);
}

Login ReadLogin(OptionReader& read) {
  Login login;
  const auto pass_on = [&](const char* parameter, const std::optional<std::string>& value) {
    if (value) login.parameters[parameter] = *value;
  };
  login.uri =
      read.Text({"uri", "", "A libpq URI or connection string, in place of the next four."});
  login.endpoint = read.Text({"endpoint", "endpoint", "The server, as `host:port`."});
  pass_on("dbname", read.Text({"dbname", "db_name", "The database."}));
  pass_on("user", read.Text({"username", "username", "The role."}));
  pass_on("password", read.Text({"password", "password", "Its password."}));
  const OptionName ssl_mode{"connection.ssl.mode", "connection_ssl_mode",
                            "TLS, for every connection. The last two need a root certificate."};
  const std::string mode =
      read.Choice(ssl_mode, {"disable", "prefer", "require", "verify-ca", "verify-full"}, "prefer");
  if (!login.uri || read.IsGiven(ssl_mode)) pass_on("sslmode", mode);
  pass_on("sslrootcert",
          read.Text({"connection.ssl.root-cert.location", "connection_ssl_root_cert_location",
                     "The file of trusted certificate authorities."}));
  Require(login.uri || !mode.starts_with("verify") || !login.parameters["sslrootcert"].empty(),
          "connection_ssl_mode='{}' needs connection_ssl_root_cert_location.", mode);
  return login;
}

ClientOptions ReadClient(OptionReader& read) {
  ClientOptions client{.login = ReadLogin(read), .pool = {}, .retry = {}};
  client.pool.size = read.Integer(
      {"connection.pool.size", "connection_pool_size", "Connections that the pool keeps."}, 1, 5);
  client.pool.name = read.Text(
      {"connection.pool.name", "connection_pool_name", "Frames with one name share a pool."},
      "default");
  client.pool.max_idle = Milliseconds(read.Integer(
      {"connection.max-idle-ms", "connection_max_idle_ms", "How long a connection may lie idle."},
      0, 60'000));
  client.pool.max_life = Milliseconds(read.Integer(
      {"connection.max-alive-ms", "", "The age past which a connection is not reused."}, 0,
      3'600'000));
  client.retry.count = read.Integer(
      {"retry-count", "retry_count", "Retries of a connection failure that may pass."}, 0, 10);
  client.retry.step = Milliseconds(read.Integer(
      {"retry-sleep-step-ms", "retry_sleep_step_ms", "How much longer each retry waits."}, 0,
      5000));
  client.metadata_ttl = Milliseconds(read.Integer(
      {"meta-cache-ttl-ms", "meta_cache_ttl_ms", "How long column types are cached."}, 0, 600'000));
  return client;
}

StreamOptions ReadStream(OptionReader& read, ChangeLogMode mode) {
  StreamOptions stream{.mode = mode};
  const auto start_time = read.Text(
      {"startTime", "start_time", "Starts at this wall-clock time, whatever the start-up mode."});
  stream.startup = read.Choice(
      {"source.binlog.startup-mode", "binlog_startup_mode", "Where the stream starts."},
      {"INITIAL", "EARLIEST_OFFSET", "TIMESTAMP", "LATEST_OFFSET"}, StartupMode::kInitial);
  if (start_time) {
    stream.start_time = ParseTimestamp(*start_time);
    if (stream.startup != StartupMode::kInitial && stream.startup != StartupMode::kTimestamp) {
      read.SkipLast("start_time overrides it");
    }
    stream.startup = StartupMode::kTimestamp;
    Require(stream.start_time.has_value(),
            "start_time cannot be '{}'. Write it as 2026-01-15 23:59:59, with no zone.",
            *start_time);
  }
  Require(stream.startup != StartupMode::kTimestamp || start_time,
          "binlog_startup_mode='TIMESTAMP' needs start_time.");
  stream.batch_rows = BatchCap(read, {"source.binlog.batch-size", "binlog_batch_size",
                                      "Any other value caps the rows in a batch of changes."});
  stream.timeout = Milliseconds(
      read.Integer({"source.binlog.request-timeout-ms", "binlog_request_timeout_ms",
                    "How long the server may stay silent in a stream or its start-up."},
                   1, 300'000));
  stream.push_filters =
      read.Flag({"source.binlog.filter-push-down.enabled", "binlog_filter_push_down",
                 "Lets the server filter the snapshot and the changes."},
                false);
  stream.prefer_physical_columns =
      read.Flag({"scan.prefer.physical-column.over.metadata-column",
                 "prefer_physical_column_over_metadata_column",
                 "A real column wins over the metadata column of its name."},
                false);
  stream.publication = read.Text({"publication.name", "", "An existing publication to read."});
  stream.slot = read.Text({"slot.name", "", "An existing `pgoutput` slot to read and advance."});
  Require(!stream.slot || stream.publication,
          "'slot.name' needs 'publication.name': a slot cannot use a publication that is newer "
          "than its changes.");
  return stream;
}

void ReadPartitions(OptionReader& read, ReadOptions& options) {
  options.partition_mode =
      read.Choice({"source.binlog.partition-binlog-mode", "partition_binlog_mode",
                   "`STATIC` reads a fixed set of partitions; the others follow new ones too."},
                  {"DISABLE", "STATIC", "DYNAMIC"}, PartitionMode::kDisable);
  const auto values =
      read.Text({"source.binlog.partition-values-to-read", "partition_values_to_read",
                 "That set, as values separated by commas."});
  if (!values) return;
  Require(options.partition_mode == PartitionMode::kStatic,
          "partition_values_to_read needs partition_binlog_mode='STATIC'.");
  options.partition_values = SplitList(*values, ',');
  Require(!Contains(options.partition_values, ""), "partition_values_to_read has an empty value.");
}

/// Gives whether lookups push filters down.
bool ReadLookupTuning(OptionReader& read) {
  constexpr std::string_view kSummary = "For lookup joins; skipped in a read.";
  read.SkipFromHere("for lookup joins only");
  read.Integer({"lookup.read.batch-size", "lookup_batch_size", kSummary}, 1, 256);
  read.Integer({"lookup.read.timeout-ms", "lookup_timeout_ms", kSummary}, 0, 0);
  read.Flag({"lookup.read.column-table.enabled", "lookup_column_table", kSummary}, false);
  read.Flag({"lookup.insert-if-not-exists", "lookup_insert_if_not_exists", kSummary}, false);
  read.Flag({"lookup.async", "lookup_async", kSummary}, true);
  read.Flag({"async", "async_", kSummary}, false);
  read.Choice({"cache", "cache", kSummary}, {"None", "LRU"}, "None");
  read.Integer({"cacheSize", "cache_size", kSummary}, 1, 100'000);
  read.Integer({"cacheTTLMs", "cache_ttl_ms", kSummary}, 0);
  read.Flag({"cacheEmpty", "cache_empty", kSummary}, true);
  return read.Flag({"lookup.filter-push-down.enabled", "lookup_filter_push_down", kSummary}, false);
}

}  // namespace

ReadOptions ReadOptions::Read(OptionReader& read, bool has_primary_key) {
  ReadOptions options;
  options.table = read.Text({"tablename", "table_name", "`table` or `schema.table`."}, "");
  options.client = ReadClient(read);
  options.scan.batch_rows = BatchCap(read, {"source.scan.fetch-size", "fetch_size",
                                            "Any other value caps the rows in a scan's batch."});
  const int64_t seconds =
      read.Integer({"source.scan.timeout-seconds", "scan_timeout_seconds",
                    "How long the server may stay silent in a scan; 0 is without limit."},
                   0, 600);
  options.scan.timeout =
      seconds == 0 ? kForever : Milliseconds(std::min(seconds, kForever.count()) * 1000);
  const auto scan_filters = read.Flag({"source.scan.filter-push-down.enabled", "filter_push_down",
                                       "Lets the server filter a scan or snapshot. With a `uri`, "
                                       "it is on unless another push-down is."});

  ReadPartitions(read, options);
  const bool binlog = read.Flag({"source.binlog", "binlog", "False reads a bulk scan only."}, true);
  const OptionName mode_name{"source.binlog.change-log-mode", "binlog_change_log_mode",
                             "Which row kinds are emitted. Python's default is `ALL`."};
  const auto mode =
      read.Choice(mode_name, {"ALL", "UPSERT", "ALL_AS_APPEND_ONLY"}, ChangeLogMode::kUpsert);
  if (!binlog) read.SkipFromHere("binlog is off");
  const StreamOptions stream = ReadStream(read, mode);
  const bool lookup_filters = ReadLookupTuning(read);

  Require(stream.mode != ChangeLogMode::kUpsert || has_primary_key ||
              (!binlog && !read.IsGiven(mode_name)),
          "binlog_change_log_mode='UPSERT' needs primary_key.");
  const int push_downs =
      int{scan_filters.value_or(false)} + int{stream.push_filters} + int{lookup_filters};
  Require(push_downs <= 1,
          "Turn on only one of filter_push_down, binlog_filter_push_down and "
          "lookup_filter_push_down.");
  options.scan.push_filters = scan_filters.value_or(options.client.login.uri && push_downs == 0);
  if (binlog) {
    options.scan.push_filters |= stream.push_filters;
    options.stream = stream;
  }
  return options;
}

void ReadOptions::CheckComplete() const {
  const Login& login = client.login;
  const auto has = [&](const char* name) {
    return login.parameters.contains(name) && !login.parameters.at(name).empty();
  };
  Require(login.uri || (login.endpoint && has("dbname") && has("user")),
          "endpoint, db_name ('dbname') and username are required.");
  login.Validate();
  if (table.find("${") == std::string::npos) ReadingsOfTableName(table, std::nullopt);
}

Client ReadOptions::ScanClient(const std::stop_token& stop) const {
  return {client, {stop, scan.timeout, "scan_timeout_seconds"}};
}

Client ReadOptions::StreamClient(const std::stop_token& stop) const {
  return {client, {stop, stream.value().timeout, "binlog_request_timeout_ms"}};
}

}  // namespace tailrace::postgres
