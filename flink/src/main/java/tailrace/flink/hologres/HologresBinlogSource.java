package tailrace.flink.hologres;

import static tailrace.flink.TailraceException.require;
import static tailrace.flink.hologres.HologresConfigs.BINLOG_CHANGE_LOG_MODE;
import static tailrace.flink.hologres.HologresConfigs.BINLOG_FILTER_PUSH_DOWN;
import static tailrace.flink.hologres.HologresConfigs.FILTER_PUSH_DOWN;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableSchema;
import tailrace.flink.bridge.Metadata;
import tailrace.flink.bridge.TableSpec;
import tailrace.flink.hologres.HologresConfigs.BinlogChangeLogMode;
import tailrace.flink.hologres.HologresConfigs.StartupMode;
import tailrace.flink.source.TableSource;

/** A table's rows and then its changes, or with BINLOG false, only its rows. */
public final class HologresBinlogSource extends TableSource {
  private static final long serialVersionUID = 1;
  private static final long NO_LIMIT = -1;

  /**
   * Checks its arguments, and opens no connection.
   *
   * @param predicate a condition in SQL, or blank
   * @param maxRecords the number of changes after which it ends, or -1
   * @param nullValues texts that become NULL, after the predicate
   * @param metadataColumns names of columns that follow the schema's
   */
  public HologresBinlogSource(
      HologresConnectionParam param,
      TableSchema schema,
      Configuration config,
      StartupMode startupMode,
      String tableName,
      String predicate,
      long maxRecords,
      Set<String> nullValues,
      List<String> metadataColumns) {
    super(
        narrowed(
            declare(options(param, config, startupMode, tableName), schema, predicate)
                .readingAsNull(new ArrayList<>(nullValues)),
            maxRecords,
            metadataColumns));
    require(
        !isBounded() || startupMode == StartupMode.INITIAL && metadataColumns.isEmpty(),
        "With BINLOG false, a source has no metadata columns, and only StartupMode.INITIAL.");
  }

  private static HologresConnectionParam options(
      HologresConnectionParam param, Configuration config, StartupMode mode, String tableName) {
    Configuration arguments = new Configuration().set(HologresConfigs.BINLOG_STARTUP_MODE, mode);
    if (!tableName.isEmpty()) {
      arguments.set(HologresConfigs.TABLE, tableName);
    }
    return param
        .merged(config.toMap(), "The source's parameters and configuration")
        .merged(arguments.toMap(), "The source's arguments and configuration");
  }

  private static TableSpec declare(
      HologresConnectionParam param, TableSchema schema, String predicate) {
    List<String> key = HologresTableSchema.keyOf(schema);
    if (key.isEmpty() && !param.has(BINLOG_CHANGE_LOG_MODE)) {
      param = param.with(BINLOG_CHANGE_LOG_MODE, BinlogChangeLogMode.ALL);
    }
    if (!predicate.isBlank()
        && !param.has(FILTER_PUSH_DOWN)
        && !param.has(BINLOG_FILTER_PUSH_DOWN)) {
      param = param.with(FILTER_PUSH_DOWN, true);
    }
    return param
        .toSpec()
        .declaring(HologresTableSchema.rowTypeOf(schema), key)
        .filtering(predicate.isBlank() ? List.of() : List.of(predicate));
  }

  private static TableSpec narrowed(TableSpec spec, long maxRecords, List<String> metadata) {
    require(maxRecords >= NO_LIMIT, "maxRecords cannot be %d; -1 means no limit.", maxRecords);
    TableSpec whole = Metadata.append(spec, metadata);
    return maxRecords == NO_LIMIT ? whole : whole.endingAfter(maxRecords);
  }
}
