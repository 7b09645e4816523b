import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.table.api.Expressions;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;

/** Flink's JDBC lookup join, which sends one query for each key. It keeps no rows, in no order. */
@SuppressWarnings("deprecation")
final class FlinkLookup {
  private static final int UNCACHED_SAMPLE = 200_000;
  private static final LongAdder ROWS = new LongAdder();
  private static final LongAdder ORDERED_SUM = new LongAdder();

  private FlinkLookup() {}

  public static void main(String[] arguments) throws Exception {
    // A sample would meet only a cold cache.
    int sample = Task.CACHE_ROWS > 0 ? Task.ROWS : UNCACHED_SAMPLE;
    Input probes = Input.fetch(FlinkJob.URL).first(sample);
    WarmUp.repeat(() -> lookUp(probes.forWarmUp()));
    ROWS.reset();
    ORDERED_SUM.reset();
    System.out.printf(
        "{%s, \"sample\": %d, \"rows\": %d, \"ordered_sum\": %d}%n",
        lookUp(probes), probes.rows().size(), ROWS.sum(), ORDERED_SUM.sum());
  }

  private static String lookUp(Input probes) throws Exception {
    FlinkJob job = new FlinkJob();
    Map<String, String> cache =
        Map.of(
            "lookup.cache",
            "PARTIAL",
            "lookup.partial-cache.max-rows",
            Integer.toString(Task.CACHE_ROWS / Task.CONNECTIONS));
    job.tables.createTemporaryTable(
        "dimension", job.jdbcTable(Task.TABLE, Task.CACHE_ROWS > 0 ? cache : Map.of()));
    job.tables.createTemporaryView(
        "probes",
        job.from(probes, Task.KEY.size()).addColumns(Expressions.callSql("PROCTIME()").as("now")));
    String equalKeys =
        String.join(" AND ", Task.KEY.stream().map("p.`%1$s` = d.`%1$s`"::formatted).toList());
    Table joined =
        job.tables.sqlQuery(
            "SELECT p.`position`, d.* FROM probes p"
                + " LEFT JOIN dimension FOR SYSTEM_TIME AS OF p.now d ON "
                + equalKeys);

    DataType internal = joined.getResolvedSchema().toPhysicalRowDataType().toInternal();
    int userId = joined.getResolvedSchema().getColumnNames().indexOf("user_id");
    job.tables.<RowData>toDataStream(joined, internal).addSink(new SumSink(userId));
    return job.run();
  }

  private record SumSink(int userId) implements SinkFunction<RowData> {
    @Override
    public void invoke(RowData row, Context context) {
      ROWS.increment();
      ORDERED_SUM.add(row.getLong(0) * row.getInt(userId));
    }
  }
}
