import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.runtime.typeutils.ExternalTypeInfo;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;

/**
 * A job in a local cluster, from the input in memory to a JDBC table. By default it has a subtask
 * for each connection. The input is split between them beforehand, so that no row is serialised.
 */
@SuppressWarnings("deprecation")
final class FlinkJob {
  static final String URL = Task.jdbcUrl("postgresql");

  // Static, since Flink serialises the source; a local cluster runs in this JVM.
  private static final List<List<Row>> PARTS = new ArrayList<>();

  final StreamExecutionEnvironment streams;
  final StreamTableEnvironment tables;

  FlinkJob() {
    this(Task.CONNECTIONS);
  }

  FlinkJob(int subtasks) {
    streams = StreamExecutionEnvironment.createLocalEnvironment(subtasks);
    streams.getConfig().enableObjectReuse();
    tables = StreamTableEnvironment.create(streams);
  }

  /** Rows with the same value in `keyColumn` go to the same subtask, and so to the same cache. */
  Table from(Input input, int keyColumn) throws SQLException {
    PARTS.clear();
    while (PARTS.size() < Task.CONNECTIONS) {
      PARTS.add(new ArrayList<>());
    }
    for (Object[] row : input.rows()) {
      PARTS.get(Math.floorMod(row[keyColumn].hashCode(), PARTS.size())).add(Row.of(row));
    }
    TypeInformation<Row> type = ExternalTypeInfo.of(rowType(Task.INPUT));
    return tables.fromDataStream(streams.addSource(new PartSource(), type));
  }

  TableDescriptor jdbcTable(String table, Map<String, String> options) throws SQLException {
    Schema.Builder schema = Schema.newBuilder().fromRowDataType(rowType(table));
    TableDescriptor.Builder descriptor =
        TableDescriptor.forConnector("jdbc")
            .schema(schema.primaryKey(Task.KEY).build())
            .option("url", URL + "?reWriteBatchedInserts=true")
            .option("table-name", table)
            .option("username", Task.USER)
            .option("password", Task.PASSWORD);
    options.forEach(descriptor::option);
    return descriptor.build();
  }

  /** Gives the figures from the job's submission on, without planning and the cluster's start. */
  String run() throws Exception {
    JobClient job = streams.executeAsync();
    Stopwatch stopwatch = new Stopwatch();
    job.getJobExecutionResult().get();
    return stopwatch.read();
  }

  private static DataType rowType(String table) throws SQLException {
    try (Connection connection = DriverManager.getConnection(URL, Task.USER, Task.PASSWORD)) {
      ResultSetMetaData columns = connection.prepareStatement("TABLE " + table).getMetaData();
      List<DataTypes.Field> fields = new ArrayList<>();
      for (int i = 1; i <= columns.getColumnCount(); i++) {
        String name = columns.getColumnName(i);
        DataType type = typeOf(columns, i);
        fields.add(DataTypes.FIELD(name, Task.KEY.contains(name) ? type.notNull() : type));
      }
      return DataTypes.ROW(fields);
    }
  }

  private static DataType typeOf(ResultSetMetaData columns, int i) throws SQLException {
    return switch (columns.getColumnTypeName(i)) {
      case "bool" -> DataTypes.BOOLEAN();
      case "int4" -> DataTypes.INT();
      case "int8" -> DataTypes.BIGINT();
      case "float8" -> DataTypes.DOUBLE();
      case "numeric" -> DataTypes.DECIMAL(columns.getPrecision(i), columns.getScale(i));
      case "text" -> DataTypes.STRING();
      case "date" -> DataTypes.DATE().bridgedTo(java.sql.Date.class);
      case "timestamptz" -> DataTypes.TIMESTAMP(6).bridgedTo(java.sql.Timestamp.class);
      default -> throw new IllegalArgumentException("a column of " + columns.getColumnTypeName(i));
    };
  }

  private static final class PartSource extends RichParallelSourceFunction<Row> {
    @Override
    public void run(SourceContext<Row> out) {
      PARTS.get(getRuntimeContext().getTaskInfo().getIndexOfThisSubtask()).forEach(out::collect);
    }

    @Override
    public void cancel() {}
  }
}
