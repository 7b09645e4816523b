#include "maxcompute/options.h"

#include "core/fail.h"
#include "core/option_reader.h"
#include "core/units.h"
#include "maxcompute/blacklist.h"

namespace tailrace::maxcompute {
namespace {

using Mode = WriteOptions::Mode;

constexpr int64_t kMebibyte = 1 << 20;

Login ReadLogin(OptionReader& read) {
  const auto text = [&](const OptionName& name) { return read.Text(name).value_or(""); };
  std::string endpoint =
      text({"endpoint", "endpoint", "The service's address, usually ending in `/api`."});
  std::string tunnel = text({"tunnelEndpoint", "tunnel_endpoint",
                             "The Tunnel's address, in place of asking the service for it."});
  std::string quota =
      text({"quotaName", "quota_name", "The resource group that transfers the data."});
  if (!tunnel.empty()) {
    read.SkipLast("tunnel_endpoint overrides it");
    quota.clear();
  }
  return {
      .endpoint = std::move(endpoint),
      .tunnel_endpoint = std::move(tunnel),
      .quota = std::move(quota),
      .project = text({"project", "project", "The table's project."}),
      .schema = text({"schemaName", "schema_name", "Its schema, where a project has schemas."}),
      .table = text({"tableName", "table_name", "Its name."}),
      .access_id = text({"accessId", "access_id", "The access key's id."}),
      .access_key = text({"accessKey", "access_key", "Its secret."}),
      .security_token = text({"securityToken", "security_token", "The token of a temporary key."}),
      .region = text({"region", "region", "Signs with V4, if the endpoint names no region."}),
  };
}

void CheckLogin(const Login& login) {
  for (const auto& [value, name] : {std::pair(&login.endpoint, "endpoint"),
                                    {&login.project, "project"},
                                    {&login.table, "table_name"},
                                    {&login.access_id, "access_id"},
                                    {&login.access_key, "access_key"}}) {
    if (value->empty()) Fail(ErrorKind::kInvalidArgument, "MaxCompute needs {}.", name);
  }
  for (const auto& [url, name] :
       {std::pair(&login.endpoint, "endpoint"), {&login.tunnel_endpoint, "tunnel_endpoint"}}) {
    if (!url->empty() && !url->starts_with("${")) CheckEndpoint(name, *url);
  }
}

Compression ReadCompression(OptionReader& read) {
  return read.Choice({"compressAlgorithm", "compress_algorithm", "How the Tunnel compresses rows."},
                     {"RAW", "ZLIB", "SNAPPY"}, Compression::kSnappy);
}

CacheOptions ReadCache(OptionReader& read) {
  read.Choice({"cache", "cache", "A lookup holds the whole table in memory."}, {"ALL"}, "ALL");
  return {
      .policy = CacheOptions::Policy::kAll,
      .max_rows = read.Integer({"cacheSize", "cache_size", "A lookup table of more rows fails."}, 1,
                               100'000),
      .ttl = Milliseconds(
          read.Integer({"cacheTTLMs", "cache_ttl_ms", "How often a lookup table is loaded anew."},
                       1, INT64_MAX)),
      .load_retries = read.Integer(
          {"maxLoadRetries", "max_load_retries", "How often a load that failed is tried again."}, 0,
          10),
      .forbids_reload = ParseBlacklist(
          read.Text({"cacheReloadTimeBlackList", "cache_reload_time_blacklist",
                     "When not to load: `23:00 -> 01:00,2026-10-01 08:00 -> 2026-10-01 12:00`."},
                    "")),
  };
}

void ReadBatchOptions(OptionReader& read, ReadOptions& options) {
  read.SkipFromHere(options.is_incremental() ? "the read is incremental" : "");
  options.partition = PartitionSpec::Parse(
      "partition",
      read.Text({"partition", "partition", "The partitions to read: `ds=202604*`, `max_pt()`."},
                ""));
  options.max_partitions = read.Integer(
      {"maxPartitionCount", "max_partition_count", "A read of more partitions fails."}, 1, 100);
  options.balances_load =
      read.Flag({"dynamicLoadBalance", "dynamic_load_balance",
                 "Hands out small splits as requests end, in place of one equal share for each."},
                false);
  options.uses_storage_api =
      read.Flag({"useArrow", "use_arrow", "Reads through the Storage API."}, false) &&
      !options.is_incremental();

  read.SkipFromHere(options.uses_storage_api ? "" : "the Storage API is not used");
  options.split_bytes =
      ReadSize(read, {"splitSize", "split_size", "The size of the Storage API's splits."}, "256mb");
  options.arrow_codec = Trim(read.Text(
      {"compressCodec", "compress_codec", "How it compresses rows: `ZSTD` or `LZ4_FRAME`."}, ""));
  if (!Contains(Names{"", "ZSTD", "LZ4_FRAME"}, options.arrow_codec)) {
    Fail(ErrorKind::kInvalidArgument,
         "compress_codec cannot be '{}'. It takes: '', ZSTD, LZ4_FRAME.", options.arrow_codec);
  }
}

ReadOptions ReadForReading(OptionReader& read) {
  ReadOptions options{.login = ReadLogin(read)};
  options.retries = {
      read.Integer({"retryTimes", "", "How often a failed request is tried again."}, 0, 7),
      Milliseconds(read.Integer({"sleepMillis", "", "The n-th retry waits n times this."}, 0, 500)),
      "retryTimes"};
  options.start = PartitionSpec::Parse(
      "start_partition", read.Text({"startPartition", "start_partition",
                                    "Reads from this partition on, and waits for new ones."},
                                   ""));
  ReadBatchOptions(read, options);

  read.SkipFromHere(options.uses_storage_api ? "the Storage API is used" : "");
  options.compression = ReadCompression(read);
  options.skips_modified =
      read.Choice({"modifiedTableOperation", "modified_table_operation",
                   "Whether a partition that changes under the read fails it, or is skipped."},
                  {"NONE", "SKIP"}, "NONE") == "SKIP" &&
      !options.uses_storage_api;
  read.SkipFromHere(options.is_incremental() ? "" : "the read is not incremental");
  options.poll_interval = Milliseconds(
      1000 * std::min(kForever.count(),
                      read.Integer({"subscribeIntervalInSec", "subscribe_interval_in_sec",
                                    "How often to look for new partitions."},
                                   1, 30)));
  read.SkipFromHere(kForLookupsOnly);
  options.lookup.cache = ReadCache(read);
  options.skipped = read.skipped();
  return options;
}

Mode ReadMode(OptionReader& read) {
  const bool enabled = read.Flag(
      {"enableUpsert", "enable_upsert", "Applies changes to a Delta table by key."}, false);
  const bool upserts = read.Choice({"sink.operation", "operation", "`upsert` does the same."},
                                   {"insert", "upsert"}, "insert") == "upsert" ||
                       enabled;
  read.SkipFromHere(upserts ? "the write upserts" : "");
  const bool streams = read.Flag(
      {"useStreamTunnel", "use_stream_tunnel", "Shows rows as they are sent, with no commit."},
      false);
  if (upserts) return Mode::kUpsert;
  return streams ? Mode::kStream : Mode::kBlock;
}

void ReadAppendOptions(OptionReader& read, WriteOptions& options) {
  const auto skip_unless = [&](bool applies) {
    read.SkipFromHere(applies ? "" : "for another kind of upload");
  };
  skip_unless(options.mode != Mode::kUpsert);
  options.pack_bytes =
      read.Cap({"batchSize", "batch_size", "The most bytes in one upload."}, 64 * kMebibyte);
  options.concurrent_uploads =
      read.Cap({"numFlushThreads", "num_flush_threads", "The most uploads at once."}, 1);
  options.buffer_bytes = ReadSize(read,
                                  {"insert.writer.buffer-size", "insert_writer_buffer_size",
                                   "The most bytes that all partitions gather."},
                                  "64mb");
  skip_unless(options.mode == Mode::kStream);
  options.slots =
      read.Integer({"slotNum", "slot_num", "A stream's slots; 0 leaves it to the service."}, 0, 0);
  skip_unless(options.mode == Mode::kBlock);
  options.concurrent_commits = read.Integer(
      {"insert.commit.thread-num", "insert_commit_thread_num", "The most commits at once."}, 1, 16);
}

/// Replaces in `options` what an upsert has options of its own for.
WriteOptions WithUpsertOptions(OptionReader& read, WriteOptions options) {
  const auto retries = [&](const OptionName& name) {
    return RetryPolicy{read.Integer(name, 0, 3), options.retries.step, name.keyword};
  };
  options.updates_partially =
      read.Flag({"upsert.partial-column.enable", "upsert_partial_column_enable",
                 "A NULL leaves the stored value as it is."},
                false);
  options.buckets = read.Integer({"upsert.write.bucket.num", "upsert_write_bucket_num",
                                  "If set, the table must have this many buckets."},
                                 1);
  options.slots =
      read.Integer({"upsert.write.slot-num", "upsert_write_slot_num", "A session's slots."}, 1, 1);
  options.pack_bytes =
      ReadSize(read,
               {"upsert.writer.bucket.buffer-size", "upsert_writer_bucket_buffer_size",
                "The most bytes that one bucket gathers."},
               "1mb");
  options.buffer_bytes = ReadSize(read,
                                  {"upsert.writer.buffer-size", "upsert_writer_buffer_size",
                                   "The most bytes that all buckets gather."},
                                  "64mb");
  options.concurrent_uploads = read.Cap(
      {"upsert.flush.concurrent", "upsert_flush_concurrent", "The most uploads at once."}, 2);
  options.upload_retries = retries({"upsert.writer.max-retries", "upsert_writer_max_retries",
                                    "How often a failed upload is tried again."});
  options.commit_retries = retries({"upsert.commit.max-retries", "upsert_commit_max_retries",
                                    "How often a failed commit is tried again."});
  options.concurrent_commits = read.Integer(
      {"upsert.commit.thread-num", "upsert_commit_thread_num", "The most commits at once."}, 1, 16);
  options.awaits_commit = !read.Flag(
      {"upsertAsyncCommit", "upsert_async_commit", "Does not wait for a commit to end."}, false);
  const auto millis =
      read.Cap({"upsertCommitTimeoutMs", "upsert_commit_timeout_ms", "How long a commit may take."},
               120'000);
  const auto seconds = read.Cap({"upsert.commit.timeout", "upsert_commit_timeout",
                                 "The same in seconds. If both are set, the shorter holds."},
                                600);
  const int64_t also = std::min(seconds.value_or(INT64_MAX), kForever.count()) * 1000;
  options.commit_timeout = Milliseconds(std::min(millis.value_or(seconds ? also : 120'000), also));
  return options;
}

/// They tune how the vendor's connector works inside, and are only validated.
void DeclareUnusedOptions(OptionReader& read) {
  constexpr std::string_view kUnused = "Has no effect here.";
  read.SkipFromHere("one writer feeds all uploads");
  read.Integer({"sink.parallelism", "parallelism", kUnused}, 1);
  read.SkipFromHere("rows are gathered in memory");
  read.Flag({"sink.file-cached.enable", "file_cached_enable", kUnused}, false);
  read.Integer({"sink.file-cached.writer.num", "file_cached_writer_num", kUnused}, 1, 16);
  read.Integer({"sink.bucket.check-interval", "bucket_check_interval", kUnused}, 1, 60'000);
  ReadSize(read, {"sink.file-cached.rolling.max-size", "file_cached_rolling_max_size", kUnused},
           "16mb");
  ReadSize(read, {"sink.file-cached.memory", "file_cached_memory", kUnused}, "64mb");
  ReadSize(read,
           {"sink.file-cached.memory.segment-size", "file_cached_memory_segment_size", kUnused},
           "128kb");
  read.Flag({"sink.file-cached.flush.always", "file_cached_flush_always", kUnused}, true);
  read.Integer({"sink.file-cached.write.max-retries", "file_cached_write_max_retries", kUnused}, 0,
               3);
  read.SkipFromHere("rows are uploaded as records");
  read.Flag({"insert.arrow-writer.enable", "insert_arrow_writer_enable", kUnused}, false);
  read.Integer({"insert.arrow-writer.batch-size", "insert_arrow_writer_batch_size", kUnused}, 1,
               512);
  read.Integer(
      {"insert.arrow-writer.flush-interval", "insert_arrow_writer_flush_interval", kUnused}, 0,
      100'000);
}

WriteOptions ReadForWriting(OptionReader& read) {
  WriteOptions options{.login = ReadLogin(read), .compression = ReadCompression(read)};
  options.partition = PartitionSpec::Parse(
      "partition", read.Text({"partition", "partition",
                              "Where rows go: `ds=20260428`, or `ds` for each row's own value."},
                             ""));
  options.overwrites = read.Flag(
      {"overwrite", "overwrite", "Replaces the table, or each partition that is written."}, false);
  options.max_partitions = read.Integer({"dynamicPartitionLimit", "dynamic_partition_limit",
                                         "Writing more partitions between two commits fails."},
                                        1, 100);
  constexpr int64_t kVendorFlushMillis = 30'000;
  const int64_t millis =
      read.Integer({"flushIntervalMs", "flush_interval_ms",
                    "How long rows wait to be sent, and an endless write to commit."},
                   0, kVendorFlushMillis);
  if (millis != kVendorFlushMillis) options.flush_interval = Milliseconds(millis);
  options.retries = options.upload_retries = options.commit_retries = {
      read.Integer({"retryTimes", "retry_times", "How often a failed request is tried again."}, 0,
                   3),
      Milliseconds(read.Integer(
          {"sleepMillis", "sleep_millis", "The n-th retry waits n times this."}, 0, 1000)),
      "retry_times"};
  options.mode = ReadMode(read);
  ReadAppendOptions(read, options);
  read.SkipFromHere(options.mode == Mode::kUpsert ? "" : "the write does not upsert");
  const WriteOptions upsert = WithUpsertOptions(read, options);
  if (options.mode == Mode::kUpsert) options = upsert;
  options.updates_partially = upsert.updates_partially;
  DeclareUnusedOptions(read);
  options.skipped = read.skipped();
  return options;
}

template <typename Read>
auto ParseWith(Read read_all, const Options& given) {
  OptionReader read(given);
  auto options = read_all(read);
  read.RejectUnknown();
  CheckLogin(options.login);
  return options;
}

template <typename Read>
std::vector<OptionInfo> DeclarationsOf(Read read_all) {
  OptionReader read({});
  read_all(read);
  return read.declared();
}

}  // namespace

ReadOptions ReadOptions::Parse(const Options& options) {
  ReadOptions parsed = ParseWith(ReadForReading, options);
  Require(!parsed.partition.has_bare_names(),
          "To read, partition needs a value for each column that it names, such as 'ds=*', or "
          "one of max_pt(), max_two_pt() and max_pt_with_done().");
  Require(!parsed.start.has_bare_names() && parsed.start.is_literal(),
          "start_partition needs plain values, as in 'ds=20260428', with no wildcard or function.");
  return parsed;
}

std::vector<OptionInfo> ReadOptions::Declarations() { return DeclarationsOf(ReadForReading); }

WriteOptions WriteOptions::Parse(const Options& options) {
  WriteOptions parsed = ParseWith(ReadForWriting, options);
  Require(parsed.partition.is_literal(),
          "To write, partition takes no wildcard or function. Give values, as in 'ds=20260428', or "
          "the names of columns that hold them.");
  Require(!parsed.overwrites || parsed.mode == Mode::kBlock,
          "overwrite goes with neither use_stream_tunnel nor an upsert.");
  Require(!parsed.updates_partially || parsed.mode == Mode::kUpsert,
          "upsert_partial_column_enable needs enable_upsert=True.");
  Require(parsed.mode != Mode::kUpsert || parsed.compression != Compression::kRaw,
          "An upsert needs compress_algorithm 'SNAPPY' or 'ZLIB'.");
  return parsed;
}

std::vector<OptionInfo> WriteOptions::Declarations() { return DeclarationsOf(ReadForWriting); }

}  // namespace tailrace::maxcompute
