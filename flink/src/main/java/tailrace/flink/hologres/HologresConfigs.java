package tailrace.flink.hologres;

import static org.apache.flink.configuration.ConfigOptions.key;

import org.apache.flink.configuration.ConfigOption;

/**
 * Printed from the options' declarations by scripts/support/configs_header.py. docs/options.md says
 * what each key means, and gives the default that the engine applies.
 */
public final class HologresConfigs {
  public static final ConfigOption<String> TABLE =
      key("tablename").stringType().noDefaultValue();
  public static final ConfigOption<String> URI =
      key("uri").stringType().noDefaultValue();
  public static final ConfigOption<String> ENDPOINT =
      key("endpoint").stringType().noDefaultValue();
  public static final ConfigOption<String> DATABASE =
      key("dbname").stringType().noDefaultValue();
  public static final ConfigOption<String> USERNAME =
      key("username").stringType().noDefaultValue();
  public static final ConfigOption<String> PASSWORD =
      key("password").stringType().noDefaultValue();
  public static final ConfigOption<ConnectionSslMode> CONNECTION_SSL_MODE =
      key("connection.ssl.mode").enumType(ConnectionSslMode.class).noDefaultValue();
  public static final ConfigOption<String> CONNECTION_SSL_ROOT_CERT_LOCATION =
      key("connection.ssl.root-cert.location").stringType().noDefaultValue();
  public static final ConfigOption<Integer> CONNECTION_POOL_SIZE =
      key("connection.pool.size").intType().noDefaultValue();
  public static final ConfigOption<String> CONNECTION_POOL_NAME =
      key("connection.pool.name").stringType().noDefaultValue();
  public static final ConfigOption<Long> CONNECTION_MAX_IDLE_MS =
      key("connection.max-idle-ms").longType().noDefaultValue();
  public static final ConfigOption<Long> CONNECTION_MAX_ALIVE_MS =
      key("connection.max-alive-ms").longType().noDefaultValue();
  public static final ConfigOption<Integer> RETRY_COUNT =
      key("retry-count").intType().noDefaultValue();
  public static final ConfigOption<Long> RETRY_SLEEP_STEP_MS =
      key("retry-sleep-step-ms").longType().noDefaultValue();
  public static final ConfigOption<Long> META_CACHE_TTL_MS =
      key("meta-cache-ttl-ms").longType().noDefaultValue();
  public static final ConfigOption<Integer> FETCH_SIZE =
      key("source.scan.fetch-size").intType().noDefaultValue();
  public static final ConfigOption<Integer> SCAN_TIMEOUT_SECONDS =
      key("source.scan.timeout-seconds").intType().noDefaultValue();
  public static final ConfigOption<Boolean> FILTER_PUSH_DOWN =
      key("source.scan.filter-push-down.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<PartitionBinlogMode> PARTITION_BINLOG_MODE =
      key("source.binlog.partition-binlog-mode")
          .enumType(PartitionBinlogMode.class)
          .noDefaultValue();
  public static final ConfigOption<String> PARTITION_VALUES_TO_READ =
      key("source.binlog.partition-values-to-read").stringType().noDefaultValue();
  public static final ConfigOption<Boolean> BINLOG =
      key("source.binlog").booleanType().noDefaultValue();
  public static final ConfigOption<BinlogChangeLogMode> BINLOG_CHANGE_LOG_MODE =
      key("source.binlog.change-log-mode").enumType(BinlogChangeLogMode.class).noDefaultValue();
  public static final ConfigOption<String> START_TIME =
      key("startTime").stringType().noDefaultValue();
  public static final ConfigOption<StartupMode> BINLOG_STARTUP_MODE =
      key("source.binlog.startup-mode").enumType(StartupMode.class).noDefaultValue();
  public static final ConfigOption<Integer> BINLOG_BATCH_SIZE =
      key("source.binlog.batch-size").intType().noDefaultValue();
  public static final ConfigOption<Long> BINLOG_REQUEST_TIMEOUT_MS =
      key("source.binlog.request-timeout-ms").longType().noDefaultValue();
  public static final ConfigOption<Boolean> BINLOG_FILTER_PUSH_DOWN =
      key("source.binlog.filter-push-down.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> PREFER_PHYSICAL_COLUMN_OVER_METADATA_COLUMN =
      key("scan.prefer.physical-column.over.metadata-column").booleanType().noDefaultValue();
  public static final ConfigOption<String> PUBLICATION_NAME =
      key("publication.name").stringType().noDefaultValue();
  public static final ConfigOption<String> SLOT_NAME =
      key("slot.name").stringType().noDefaultValue();
  public static final ConfigOption<Integer> LOOKUP_BATCH_SIZE =
      key("lookup.read.batch-size").intType().noDefaultValue();
  public static final ConfigOption<Long> LOOKUP_TIMEOUT_MS =
      key("lookup.read.timeout-ms").longType().noDefaultValue();
  public static final ConfigOption<Boolean> LOOKUP_COLUMN_TABLE =
      key("lookup.read.column-table.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> LOOKUP_INSERT_IF_NOT_EXISTS =
      key("lookup.insert-if-not-exists").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> LOOKUP_ASYNC =
      key("lookup.async").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> ASYNC =
      key("async").booleanType().noDefaultValue();
  public static final ConfigOption<CachePolicy> CACHE =
      key("cache").enumType(CachePolicy.class).noDefaultValue();
  public static final ConfigOption<Integer> CACHE_SIZE =
      key("cacheSize").intType().noDefaultValue();
  public static final ConfigOption<Long> CACHE_TTL_MS =
      key("cacheTTLMs").longType().noDefaultValue();
  public static final ConfigOption<Boolean> CACHE_EMPTY =
      key("cacheEmpty").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> LOOKUP_FILTER_PUSH_DOWN =
      key("lookup.filter-push-down.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<String> BINLOG_LOGICAL_PARTITION_FILTER_COLUMN_NAMES =
      key("source.binlog.logical-partition-filter-column-names").stringType().noDefaultValue();
  public static final ConfigOption<String> BINLOG_LOGICAL_PARTITION_FILTER_COLUMN_VALUES =
      key("source.binlog.logical-partition-filter-column-values").stringType().noDefaultValue();
  public static final ConfigOption<Boolean> CONNECTION_AKV4 =
      key("connection.akv4.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<String> CONNECTION_AKV4_REGION =
      key("connection.akv4.region").stringType().noDefaultValue();
  public static final ConfigOption<String> CONNECTION_STS_TOKEN =
      key("connection.sts.token").stringType().noDefaultValue();
  public static final ConfigOption<String> HOLOGRES_SERVER_VERSION =
      key("hologres.server.version").stringType().noDefaultValue();
  public static final ConfigOption<Boolean> CONNECTION_DIRECT =
      key("connection.direct.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> CONNECTION_FIXED =
      key("connection.fixed.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> SERVERLESS_COMPUTING =
      key("serverless-computing.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<ScanReadMode> SCAN_READ_MODE =
      key("source.scan.read-mode").enumType(ScanReadMode.class).noDefaultValue();
  public static final ConfigOption<BinlogReadMode> BINLOG_READ_MODE =
      key("source.binlog.read-mode").enumType(BinlogReadMode.class).noDefaultValue();
  public static final ConfigOption<Boolean> BINLOG_PROJECT_COLUMNS =
      key("source.binlog.project-columns.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> BINLOG_COMPRESSION =
      key("source.binlog.compression.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> BINLOG_INITIAL_ALLOW_DUPLICATES =
      key("source.binlog.initial.allow-duplicates").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> BINLOG_ASSUME_STAYED_ON =
      key("source.binlog.assume-stayed-on").booleanType().noDefaultValue();
  public static final ConfigOption<Integer> PARTITION_BINLOG_LATENESS_TIMEOUT_MINUTES =
      key("source.binlog.partition-binlog-lateness-timeout-minutes").intType().noDefaultValue();
  public static final ConfigOption<Integer> SINK_PARALLELISM =
      key("sink.parallelism").intType().noDefaultValue();
  public static final ConfigOption<WriteMode> WRITE_MODE =
      key("sink.write-mode").enumType(WriteMode.class).noDefaultValue();
  public static final ConfigOption<OnConflictAction> ON_CONFLICT_ACTION =
      key("sink.on-conflict-action").enumType(OnConflictAction.class).noDefaultValue();
  public static final ConfigOption<Boolean> PARTIAL_INSERT =
      key("sink.partial-insert.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> IGNORE_NULL_WHEN_UPDATE =
      key("sink.ignore-null-when-update.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> IGNORE_NULL_WHEN_UPDATE_BY_EXPR =
      key("sink.ignore-null-when-update-by-expr.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<String> CHECK_AND_PUT_COLUMN =
      key("sink.insert.check-and-put.column").stringType().noDefaultValue();
  public static final ConfigOption<CheckAndPutOperator> CHECK_AND_PUT_OPERATOR =
      key("sink.insert.check-and-put.operator")
          .enumType(CheckAndPutOperator.class)
          .noDefaultValue();
  public static final ConfigOption<String> CHECK_AND_PUT_NULL_AS =
      key("sink.insert.check-and-put.null-as").stringType().noDefaultValue();
  public static final ConfigOption<String> INSERT_CONFLICT_UPDATE_SET =
      key("sink.insert.conflict-update-set").stringType().noDefaultValue();
  public static final ConfigOption<String> INSERT_CONFLICT_WHERE =
      key("sink.insert.conflict-where").stringType().noDefaultValue();
  public static final ConfigOption<DeleteStrategy> DELETE_STRATEGY =
      key("sink.delete-strategy").enumType(DeleteStrategy.class).noDefaultValue();
  public static final ConfigOption<Boolean> CREATE_MISSING_PARTITION =
      key("sink.create-missing-partition").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> DEFAULT_FOR_NOT_NULL_COLUMN =
      key("sink.default-for-not-null-column.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> REMOVE_U0000_IN_TEXT =
      key("sink.remove-u0000-in-text.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> ROUND_VALUES =
      key("sink.round-values.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<Boolean> DEDUPLICATION =
      key("sink.deduplication.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<InsertDirtyDataStrategy> INSERT_DIRTY_DATA_STRATEGY =
      key("sink.insert.dirty-data-strategy")
          .enumType(InsertDirtyDataStrategy.class)
          .noDefaultValue();
  public static final ConfigOption<Integer> INSERT_BATCH_SIZE =
      key("sink.insert.batch-size").intType().noDefaultValue();
  public static final ConfigOption<Long> INSERT_BATCH_BYTE_SIZE =
      key("sink.insert.batch-byte-size").longType().noDefaultValue();
  public static final ConfigOption<Long> INSERT_BATCH_TOTAL_BYTE_SIZE =
      key("sink.insert.batch-total-byte-size").longType().noDefaultValue();
  public static final ConfigOption<Long> INSERT_FLUSH_INTERVAL_MS =
      key("sink.insert.flush-interval-ms").longType().noDefaultValue();
  public static final ConfigOption<Boolean> AGGRESSIVE_FLUSH =
      key("sink.aggressive-flush.enabled").booleanType().noDefaultValue();
  public static final ConfigOption<CopyFormat> COPY_FORMAT =
      key("sink.copy.format").enumType(CopyFormat.class).noDefaultValue();

  public enum ConnectionSslMode {
    DISABLE,
    PREFER,
    REQUIRE,
    VERIFY_CA,
    VERIFY_FULL;

    @Override
    public String toString() {
      return name().replace('_', '-');
    }
  }

  public enum PartitionBinlogMode {
    DISABLE,
    STATIC,
    DYNAMIC
  }

  public enum BinlogChangeLogMode {
    ALL,
    UPSERT,
    ALL_AS_APPEND_ONLY
  }

  public enum StartupMode {
    INITIAL,
    EARLIEST_OFFSET,
    TIMESTAMP,
    LATEST_OFFSET
  }

  public enum CachePolicy {
    NONE,
    LRU,
    ALL
  }

  public enum ScanReadMode {
    AUTO,
    SELECT,
    BULK_READ,
    BULK_READ_COMPRESSED
  }

  public enum BinlogReadMode {
    AUTO,
    JDBC,
    HOLOHUB
  }

  public enum WriteMode {
    AUTO,
    INSERT,
    COPY_STREAM,
    COPY_BULK_LOAD,
    COPY_BULK_LOAD_ON_CONFLICT
  }

  public enum OnConflictAction {
    INSERT_OR_IGNORE,
    INSERT_OR_UPDATE,
    INSERT_OR_REPLACE
  }

  public enum CheckAndPutOperator {
    GREATER,
    GREATER_OR_EQUAL,
    EQUAL,
    NOT_EQUAL,
    LESS,
    LESS_OR_EQUAL,
    IS_NULL,
    IS_NOT_NULL
  }

  public enum DeleteStrategy {
    IGNORE_DELETE,
    NON_PK_FIELD_TO_NULL,
    DELETE_ROW_ON_PK,
    CHANGELOG_STANDARD
  }

  public enum InsertDirtyDataStrategy {
    EXCEPTION
  }

  public enum CopyFormat {
    BINARY,
    TEXT,
    BINARYROW
  }

  private HologresConfigs() {}
}
