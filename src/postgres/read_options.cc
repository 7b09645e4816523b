#include "postgres/read_options.h"

#include "core/calendar.h"
#include "postgres/client_options.h"

namespace tailrace::postgres {
namespace {

constexpr int64_t kVendorBatchSize = 512;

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
  stream.batch_rows = read.Cap({"source.binlog.batch-size", "binlog_batch_size",
                                "Any other value caps the rows in a batch of changes."},
                               kVendorBatchSize);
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

CacheOptions ReadCache(OptionReader& read) {
  using enum CacheOptions::Policy;
  constexpr std::chrono::seconds kLruTtl(60);
  CacheOptions cache;
  cache.policy = read.Choice({"cache", "cache", "What a lookup join keeps. Python refuses `ALL`."},
                             {"None", "LRU", "ALL"}, kNone);
  if (cache.policy == kNone) read.SkipFromHere("there is no cache");
  cache.max_rows =
      read.Integer({"cacheSize", "cache_size", "The most rows in that cache."}, 1, 100'000);
  const auto ttl =
      read.Integer({"cacheTTLMs", "cache_ttl_ms",
                    "How long `LRU` keeps an answer (60 s), or how often `ALL` reloads (never)."},
                   0);
  if (ttl || cache.policy == kLru) cache.ttl = ttl ? Milliseconds(*ttl) : kLruTtl;
  cache.keeps_misses = read.Flag({"cacheEmpty", "cache_empty", "`LRU` keeps misses too."}, true);
  read.SkipFromHere(kForLookupsOnly);
  return cache;
}

KeyLookupOptions ReadLookup(OptionReader& read, const ClientOptions& client) {
  constexpr int64_t kVendorKeys = 256;
  read.SkipFromHere(kForLookupsOnly);
  KeyLookupOptions lookup;
  lookup.max_keys = read.Cap({"lookup.read.batch-size", "lookup_batch_size",
                              "Any other value caps the keys of one query."},
                             kVendorKeys);
  const int64_t timeout =
      read.Integer({"lookup.read.timeout-ms", "lookup_timeout_ms",
                    "How long the server may stay silent in a lookup; 0 is without limit."},
                   0, 0);
  lookup.timeout = timeout == 0 ? kForever : Milliseconds(timeout);
  lookup.allows_column_table = read.Flag({"lookup.read.column-table.enabled", "lookup_column_table",
                                          "Allows lookups in a column-store table of Hologres."},
                                         false);
  lookup.inserts_misses = read.Flag({"lookup.insert-if-not-exists", "lookup_insert_if_not_exists",
                                     "Inserts a key that is missing, and joins with the new row."},
                                    false);
  const bool is_async = read.Flag({"lookup.async", "lookup_async",
                                   "With this or the next, the whole pool runs queries at once."},
                                  true);
  const bool is_also_async =
      read.Flag({"async", "async_", "The same. Rows keep their order either way."}, false);
  lookup.concurrency = is_async || is_also_async
                           ? static_cast<int>(std::min(client.pool.size, kMostConnections))
                           : 1;
  lookup.cache = ReadCache(read);
  const OptionName pushes{"lookup.filter-push-down.enabled", "lookup_filter_push_down",
                          "Lets the server filter a lookup. With a `uri`, it is on unless set."};
  lookup.asked_to_push_filters = read.Flag(pushes, false);
  lookup.push_filters =
      read.IsGiven(pushes) ? lookup.asked_to_push_filters : client.login.uri.has_value();
  Require(!lookup.inserts_misses || lookup.cache.policy != CacheOptions::Policy::kAll,
          "lookup_insert_if_not_exists cannot go with the cache ALL, which never asks for a key.");
  return lookup;
}

}  // namespace

ReadOptions ReadOptions::Read(OptionReader& read, bool has_primary_key) {
  ReadOptions options;
  options.table = ReadTableName(read);
  options.client = ReadClient(read);
  options.scan.batch_rows = read.Cap(
      {"source.scan.fetch-size", "fetch_size", "Any other value caps the rows in a scan's batch."},
      kVendorBatchSize);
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
  options.lookup = ReadLookup(read, options.client);

  Require(stream.mode != ChangeLogMode::kUpsert || has_primary_key ||
              (!binlog && !read.IsGiven(mode_name)),
          "binlog_change_log_mode='UPSERT' needs primary_key.");
  const int push_downs = int{scan_filters.value_or(false)} + int{stream.push_filters} +
                         int{options.lookup.asked_to_push_filters};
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

Client ReadOptions::ScanClient(const std::stop_token& stop) const {
  return {client, {stop, scan.timeout, "scan_timeout_seconds"}};
}

Client ReadOptions::LookupClient(const std::stop_token& stop) const {
  return {client, {stop, lookup.timeout, "lookup_timeout_ms"}};
}

Client ReadOptions::StreamClient(const std::stop_token& stop) const {
  return {client, {stop, stream.value().timeout, "binlog_request_timeout_ms"}};
}

}  // namespace tailrace::postgres
