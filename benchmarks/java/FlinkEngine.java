import java.util.concurrent.atomic.LongAdder;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Flink SQL on the rows of `workloads/engine.py`. The argument is `changes`, or `versions` for a
 * source of inserts of which each id keeps its last.
 */
@SuppressWarnings("deprecation")
final class FlinkEngine {
  private static final long GROUPS = Long.parseLong(System.getenv("BENCH_GROUPS"));
  private static final long VERSIONS = Task.ROWS / 5 * 4;
  private static final long WARM_UP_VERSIONS = Math.min(VERSIONS, 1_000_000);
  private static final DataType COLUMNS =
      DataTypes.ROW(
          DataTypes.FIELD("id", DataTypes.BIGINT()),
          DataTypes.FIELD("shop", DataTypes.BIGINT()),
          DataTypes.FIELD("amount", DataTypes.BIGINT()));
  private static final String LAST_VERSIONS =
      """
      SELECT shop, amount FROM (
        SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY PROCTIME() DESC) AS age FROM %s)
      WHERE age = 1""";
  private static final String TOTALS =
      "SELECT shop, SUM(amount), COUNT(*) FROM %s WHERE amount >= 100 GROUP BY shop";

  private static final LongAdder LIVE_GROUPS = new LongAdder();
  private static final LongAdder CHECKSUM = new LongAdder();

  private FlinkEngine() {}

  public static void main(String[] arguments) throws Exception {
    boolean retracts = arguments[0].equals("changes");
    WarmUp.repeat(() -> aggregate(new Generator(WARM_UP_VERSIONS, retracts)));
    LIVE_GROUPS.reset();
    CHECKSUM.reset();
    System.out.printf(
        "{%s, \"groups\": %d, \"checksum\": %d}%n",
        aggregate(new Generator(VERSIONS, retracts)), LIVE_GROUPS.sum(), CHECKSUM.sum());
  }

  private static String aggregate(Generator generator) throws Exception {
    FlinkJob job = new FlinkJob(Task.CORES);
    boolean groupsRepeat = GROUPS < MiniBatching.SMALL;
    int size = groupsRepeat && generator.retracts ? MiniBatching.LARGE : MiniBatching.SMALL;
    MiniBatching.enable(job.tables, "1 s", size);
    // The local phase only costs time where a batch seldom has a group twice.
    String phases = groupsRepeat ? "TWO_PHASE" : "ONE_PHASE";
    job.tables.getConfig().set("table.optimizer.agg-phase-strategy", phases);

    // The planner also takes its internal rows, and then converts nothing.
    DataStream<?> source = job.streams.addSource(generator, type());
    @SuppressWarnings("unchecked")
    DataStream<Row> rows = (DataStream<Row>) source;
    ChangelogMode mode = generator.retracts ? ChangelogMode.all() : ChangelogMode.insertOnly();
    Table live = job.tables.fromChangelogStream(rows, Schema.derived(), mode);
    if (!generator.retracts) {
      live = job.tables.sqlQuery(LAST_VERSIONS.formatted(live));
    }
    Table totals = job.tables.sqlQuery(TOTALS.formatted(live));
    job.tables.toChangelogStream(totals).addSink(new FoldingSink());
    return job.run();
  }

  private static TypeInformation<RowData> type() {
    return InternalTypeInfo.of(COLUMNS.getLogicalType());
  }

  /** Each subtask makes the rows of its own ids, so that they stay in order. */
  private static final class Generator extends RichParallelSourceFunction<RowData> {
    private final long versions;
    private final boolean retracts;

    Generator(long versions, boolean retracts) {
      this.versions = versions;
      this.retracts = retracts;
    }

    @Override
    public void run(SourceContext<RowData> out) {
      int subtasks = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
      int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
      for (long n = 0; n < versions; n++) {
        boolean replaces = n % 4 == 3;
        long id = replaces ? n / 4 : n - n / 4;
        if (id % subtasks != subtask) {
          continue;
        }
        if (replaces && retracts) {
          out.collect(row(RowKind.UPDATE_BEFORE, id, id + id / 3));
          out.collect(row(RowKind.UPDATE_AFTER, id, n));
        } else {
          out.collect(row(RowKind.INSERT, id, n));
        }
      }
    }

    @Override
    public void cancel() {}

    private static RowData row(RowKind kind, long id, long n) {
      long noise = n * 2654435761L % 4294967291L;
      return GenericRowData.ofKind(kind, id, noise % GROUPS, noise % 997);
    }
  }

  private static final class FoldingSink extends RichSinkFunction<Row> {
    private long groups;
    private long checksum;

    @Override
    public void invoke(Row row, Context context) {
      long sign = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER ? 1 : -1;
      groups += sign;
      long shop = row.getFieldAs(0);
      checksum += sign * (shop + 1) * row.<Long>getFieldAs(1) * row.<Long>getFieldAs(2);
    }

    @Override
    public void close() {
      LIVE_GROUPS.add(groups);
      CHECKSUM.add(checksum);
    }
  }
}
