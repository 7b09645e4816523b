import java.util.Collections;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableSchema;
import tailrace.flink.hologres.HologresBinlogSource;
import tailrace.flink.hologres.HologresConfigs;
import tailrace.flink.hologres.HologresConfigs.BinlogChangeLogMode;
import tailrace.flink.hologres.HologresConfigs.StartupMode;
import tailrace.flink.hologres.HologresConnectionParam;

/**
 * Prints a table's rows, and then its changes.
 *
 * <p>CREATE TABLE users (id bigint PRIMARY KEY, name text) WITH (binlog_level = 'replica')
 */
public final class SourceExample {
  /** Runs until it is stopped. */
  public static void main(String[] arguments) throws Exception {
    final StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();

    Configuration config = Login.of(arguments, "users");
    config.set(HologresConfigs.BINLOG, true);
    config.set(HologresConfigs.BINLOG_CHANGE_LOG_MODE, BinlogChangeLogMode.ALL);
    HologresConnectionParam param = new HologresConnectionParam(config);

    TableSchema schema =
        TableSchema.builder()
            .field("id", DataTypes.BIGINT())
            .field("name", DataTypes.STRING())
            .build();

    HologresBinlogSource source =
        new HologresBinlogSource(
            param,
            schema,
            config,
            StartupMode.INITIAL,
            "users",
            /* predicate= */ "",
            /* maxRecords= */ -1,
            /* nullValues= */ Collections.emptySet(),
            /* metadataColumns= */ Collections.emptyList());

    env.fromSource(source, WatermarkStrategy.noWatermarks(), "Holo source").print();
    env.execute();
  }
}
