// Printed from the options' declarations by scripts/support/configs_header.py.
// docs/options.md says what each key means.
#pragma once

#include <cstdint>
#include <string>

#include "tailrace/configuration.h"

// clang-format off
namespace tailrace {

enum class ConnectionSslMode : uint8_t { kDisable, kPrefer, kRequire, kVerifyCa, kVerifyFull };
enum class PartitionBinlogMode : uint8_t { kDisable, kStatic, kDynamic };
enum class BinlogChangeLogMode : uint8_t { kAll, kUpsert, kAllAsAppendOnly };
enum class StartupMode : uint8_t { kInitial, kEarliestOffset, kTimestamp, kLatestOffset };
enum class CachePolicy : uint8_t { kNone, kLru, kAll };
enum class ScanReadMode : uint8_t { kAuto, kSelect, kBulkRead, kBulkReadCompressed };
enum class BinlogReadMode : uint8_t { kAuto, kJdbc, kHolohub };
enum class WriteMode : uint8_t {
  kAuto, kInsert, kCopyStream, kCopyBulkLoad, kCopyBulkLoadOnConflict
};
enum class OnConflictAction : uint8_t { kInsertOrIgnore, kInsertOrUpdate, kInsertOrReplace };
enum class CheckAndPutOperator : uint8_t {
  kGreater, kGreaterOrEqual, kEqual, kNotEqual, kLess, kLessOrEqual, kIsNull, kIsNotNull
};
enum class DeleteStrategy : uint8_t {
  kIgnoreDelete, kNonPkFieldToNull, kDeleteRowOnPk, kChangelogStandard
};
enum class InsertDirtyDataStrategy : uint8_t { kException };
enum class CopyFormat : uint8_t { kBinary, kText, kBinaryrow };

struct HologresConfigs {
  static constexpr ConfigOption<std::string> TABLE{"tablename"};
  static constexpr ConfigOption<std::string> URI{"uri"};
  static constexpr ConfigOption<std::string> ENDPOINT{"endpoint"};
  static constexpr ConfigOption<std::string> DATABASE{"dbname"};
  static constexpr ConfigOption<std::string> USERNAME{"username"};
  static constexpr ConfigOption<std::string> PASSWORD{"password"};
  static constexpr ConfigOption<ConnectionSslMode> CONNECTION_SSL_MODE{"connection.ssl.mode"};
  static constexpr ConfigOption<std::string> CONNECTION_SSL_ROOT_CERT_LOCATION{
      "connection.ssl.root-cert.location"};
  static constexpr ConfigOption<int64_t> CONNECTION_POOL_SIZE{"connection.pool.size"};
  static constexpr ConfigOption<std::string> CONNECTION_POOL_NAME{"connection.pool.name"};
  static constexpr ConfigOption<int64_t> CONNECTION_MAX_IDLE_MS{"connection.max-idle-ms"};
  static constexpr ConfigOption<int64_t> CONNECTION_MAX_ALIVE_MS{"connection.max-alive-ms"};
  static constexpr ConfigOption<int64_t> RETRY_COUNT{"retry-count"};
  static constexpr ConfigOption<int64_t> RETRY_SLEEP_STEP_MS{"retry-sleep-step-ms"};
  static constexpr ConfigOption<int64_t> META_CACHE_TTL_MS{"meta-cache-ttl-ms"};
  static constexpr ConfigOption<int64_t> FETCH_SIZE{"source.scan.fetch-size"};
  static constexpr ConfigOption<int64_t> SCAN_TIMEOUT_SECONDS{"source.scan.timeout-seconds"};
  static constexpr ConfigOption<bool> FILTER_PUSH_DOWN{"source.scan.filter-push-down.enabled"};
  static constexpr ConfigOption<PartitionBinlogMode> PARTITION_BINLOG_MODE{
      "source.binlog.partition-binlog-mode"};
  static constexpr ConfigOption<std::string> PARTITION_VALUES_TO_READ{
      "source.binlog.partition-values-to-read"};
  static constexpr ConfigOption<bool> BINLOG{"source.binlog"};
  static constexpr ConfigOption<BinlogChangeLogMode> BINLOG_CHANGE_LOG_MODE{
      "source.binlog.change-log-mode"};
  static constexpr ConfigOption<std::string> START_TIME{"startTime"};
  static constexpr ConfigOption<StartupMode> BINLOG_STARTUP_MODE{"source.binlog.startup-mode"};
  static constexpr ConfigOption<int64_t> BINLOG_BATCH_SIZE{"source.binlog.batch-size"};
  static constexpr ConfigOption<int64_t> BINLOG_REQUEST_TIMEOUT_MS{
      "source.binlog.request-timeout-ms"};
  static constexpr ConfigOption<bool> BINLOG_FILTER_PUSH_DOWN{
      "source.binlog.filter-push-down.enabled"};
  static constexpr ConfigOption<bool> PREFER_PHYSICAL_COLUMN_OVER_METADATA_COLUMN{
      "scan.prefer.physical-column.over.metadata-column"};
  static constexpr ConfigOption<std::string> PUBLICATION_NAME{"publication.name"};
  static constexpr ConfigOption<std::string> SLOT_NAME{"slot.name"};
  static constexpr ConfigOption<int64_t> LOOKUP_BATCH_SIZE{"lookup.read.batch-size"};
  static constexpr ConfigOption<int64_t> LOOKUP_TIMEOUT_MS{"lookup.read.timeout-ms"};
  static constexpr ConfigOption<bool> LOOKUP_COLUMN_TABLE{"lookup.read.column-table.enabled"};
  static constexpr ConfigOption<bool> LOOKUP_INSERT_IF_NOT_EXISTS{"lookup.insert-if-not-exists"};
  static constexpr ConfigOption<bool> LOOKUP_ASYNC{"lookup.async"};
  static constexpr ConfigOption<bool> ASYNC{"async"};
  static constexpr ConfigOption<CachePolicy> CACHE{"cache"};
  static constexpr ConfigOption<int64_t> CACHE_SIZE{"cacheSize"};
  static constexpr ConfigOption<int64_t> CACHE_TTL_MS{"cacheTTLMs"};
  static constexpr ConfigOption<bool> CACHE_EMPTY{"cacheEmpty"};
  static constexpr ConfigOption<bool> LOOKUP_FILTER_PUSH_DOWN{"lookup.filter-push-down.enabled"};
  static constexpr ConfigOption<std::string> BINLOG_LOGICAL_PARTITION_FILTER_COLUMN_NAMES{
      "source.binlog.logical-partition-filter-column-names"};
  static constexpr ConfigOption<std::string> BINLOG_LOGICAL_PARTITION_FILTER_COLUMN_VALUES{
      "source.binlog.logical-partition-filter-column-values"};
  static constexpr ConfigOption<bool> CONNECTION_AKV4{"connection.akv4.enabled"};
  static constexpr ConfigOption<std::string> CONNECTION_AKV4_REGION{"connection.akv4.region"};
  static constexpr ConfigOption<std::string> CONNECTION_STS_TOKEN{"connection.sts.token"};
  static constexpr ConfigOption<std::string> HOLOGRES_SERVER_VERSION{"hologres.server.version"};
  static constexpr ConfigOption<bool> CONNECTION_DIRECT{"connection.direct.enabled"};
  static constexpr ConfigOption<bool> CONNECTION_FIXED{"connection.fixed.enabled"};
  static constexpr ConfigOption<bool> SERVERLESS_COMPUTING{"serverless-computing.enabled"};
  static constexpr ConfigOption<ScanReadMode> SCAN_READ_MODE{"source.scan.read-mode"};
  static constexpr ConfigOption<BinlogReadMode> BINLOG_READ_MODE{"source.binlog.read-mode"};
  static constexpr ConfigOption<bool> BINLOG_PROJECT_COLUMNS{
      "source.binlog.project-columns.enabled"};
  static constexpr ConfigOption<bool> BINLOG_COMPRESSION{"source.binlog.compression.enabled"};
  static constexpr ConfigOption<bool> BINLOG_INITIAL_ALLOW_DUPLICATES{
      "source.binlog.initial.allow-duplicates"};
  static constexpr ConfigOption<bool> BINLOG_ASSUME_STAYED_ON{"source.binlog.assume-stayed-on"};
  static constexpr ConfigOption<int64_t> PARTITION_BINLOG_LATENESS_TIMEOUT_MINUTES{
      "source.binlog.partition-binlog-lateness-timeout-minutes"};
  static constexpr ConfigOption<int64_t> SINK_PARALLELISM{"sink.parallelism"};
  static constexpr ConfigOption<WriteMode> WRITE_MODE{"sink.write-mode"};
  static constexpr ConfigOption<OnConflictAction> ON_CONFLICT_ACTION{"sink.on-conflict-action"};
  static constexpr ConfigOption<bool> PARTIAL_INSERT{"sink.partial-insert.enabled"};
  static constexpr ConfigOption<bool> IGNORE_NULL_WHEN_UPDATE{
      "sink.ignore-null-when-update.enabled"};
  static constexpr ConfigOption<bool> IGNORE_NULL_WHEN_UPDATE_BY_EXPR{
      "sink.ignore-null-when-update-by-expr.enabled"};
  static constexpr ConfigOption<std::string> CHECK_AND_PUT_COLUMN{
      "sink.insert.check-and-put.column"};
  static constexpr ConfigOption<CheckAndPutOperator> CHECK_AND_PUT_OPERATOR{
      "sink.insert.check-and-put.operator"};
  static constexpr ConfigOption<std::string> CHECK_AND_PUT_NULL_AS{
      "sink.insert.check-and-put.null-as"};
  static constexpr ConfigOption<std::string> INSERT_CONFLICT_UPDATE_SET{
      "sink.insert.conflict-update-set"};
  static constexpr ConfigOption<std::string> INSERT_CONFLICT_WHERE{"sink.insert.conflict-where"};
  static constexpr ConfigOption<DeleteStrategy> DELETE_STRATEGY{"sink.delete-strategy"};
  static constexpr ConfigOption<bool> CREATE_MISSING_PARTITION{"sink.create-missing-partition"};
  static constexpr ConfigOption<bool> DEFAULT_FOR_NOT_NULL_COLUMN{
      "sink.default-for-not-null-column.enabled"};
  static constexpr ConfigOption<bool> REMOVE_U0000_IN_TEXT{"sink.remove-u0000-in-text.enabled"};
  static constexpr ConfigOption<bool> ROUND_VALUES{"sink.round-values.enabled"};
  static constexpr ConfigOption<bool> DEDUPLICATION{"sink.deduplication.enabled"};
  static constexpr ConfigOption<InsertDirtyDataStrategy> INSERT_DIRTY_DATA_STRATEGY{
      "sink.insert.dirty-data-strategy"};
  static constexpr ConfigOption<int64_t> INSERT_BATCH_SIZE{"sink.insert.batch-size"};
  static constexpr ConfigOption<int64_t> INSERT_BATCH_BYTE_SIZE{"sink.insert.batch-byte-size"};
  static constexpr ConfigOption<int64_t> INSERT_BATCH_TOTAL_BYTE_SIZE{
      "sink.insert.batch-total-byte-size"};
  static constexpr ConfigOption<int64_t> INSERT_FLUSH_INTERVAL_MS{"sink.insert.flush-interval-ms"};
  static constexpr ConfigOption<bool> AGGRESSIVE_FLUSH{"sink.aggressive-flush.enabled"};
  static constexpr ConfigOption<CopyFormat> COPY_FORMAT{"sink.copy.format"};
};

}  // namespace tailrace
// clang-format on
