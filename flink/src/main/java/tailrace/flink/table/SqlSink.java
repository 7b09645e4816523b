package tailrace.flink.table;

import static tailrace.flink.TailraceException.require;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.Projection;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import tailrace.flink.bridge.TableSpec;
import tailrace.flink.sink.KeyHash;
import tailrace.flink.sink.SinkOperator;

/** A table as the target of an INSERT. */
final class SqlSink implements DynamicTableSink, SupportsOverwrite {
  private static final String PARALLELISM = "sink.parallelism";

  /**
   * An inner lookup join may give only the first half of an update, which the planner drops for a
   * sink of upserts. Flink 2 would not put the changes in order for any other sink.
   */
  private static final boolean ASKS_FOR_ALL = EnvironmentInformation.getVersion().startsWith("1.");

  private final Declaration table;
  private boolean overwrites;
  private ChangelogMode changes;

  SqlSink(Declaration table) {
    this.table = table;
    this.overwrites = table.says("overwrite", "true");
    // A compiled plan does not say again what it gives.
    changes = table.key.isEmpty() ? ChangelogMode.insertOnly() : ChangelogMode.all();
  }

  private TableSpec toSpec(RowType columns, ChangelogMode mode, boolean bounded) {
    Map<String, String> options = new HashMap<>(table.options);
    options.remove(PARALLELISM); // Here it counts subtasks, and not the connections of each.
    if (overwrites) {
      options.put("overwrite", "true");
    }
    return table.toSpec(options, columns).taking(mode, bounded || overwrites);
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode offered) {
    boolean needsBeforeImages = toSpec(table.columns, offered, false).needsBeforeImages();
    boolean appends = offered.containsOnly(RowKind.INSERT);
    require(
        appends || !table.key.isEmpty(),
        "The query updates and deletes rows, so declare the PRIMARY KEY of %s.",
        table.name);
    changes = appends || needsBeforeImages || ASKS_FOR_ALL ? offered : ChangelogMode.upsert();
    return changes;
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    int[] positions =
        context
            .getTargetColumns()
            .filter(named -> named.length > 0 && table.says("sink.partial-insert.enabled", "true"))
            .map(named -> Arrays.stream(named).mapToInt(path -> path[0]).distinct())
            .orElse(IntStream.range(0, table.columns.getFieldCount()))
            .toArray();
    RowType written = (RowType) Projection.of(positions).project(table.columns);
    TableSpec spec = toSpec(written, changes, context.isBounded());
    spec.checkSink();
    return new Provider(spec, positions);
  }

  @Override
  public void applyOverwrite(boolean overwrite) {
    overwrites |= overwrite;
  }

  @Override
  public DynamicTableSink copy() {
    SqlSink copy = new SqlSink(table);
    copy.overwrites = overwrites;
    copy.changes = changes;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return table.connector;
  }

  private final class Provider implements DataStreamSinkProvider {
    private final TableSpec spec;
    private final int[] positions;

    Provider(TableSpec spec, int[] positions) {
      this.spec = spec;
      this.positions = positions;
    }

    @Override
    public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> input) {
      // Of an overwrite, each subtask would replace what the others have written.
      int subtasks = overwrites ? 1 : getParallelism().orElse(input.getParallelism());
      DataStream<RowData> routed =
          changes.containsOnly(RowKind.INSERT)
              ? input
              : KeyHash.shuffle(input, table.columns, table.key);
      SingleOutputStreamOperator<Void> written =
          routed.transform("Write " + table.name, Types.VOID, new SinkOperator(spec, positions));
      written.getTransformation().setParallelism(subtasks, overwrites || isParallelismSet());
      ((PhysicalTransformation<?>) written.getTransformation())
          .setChainingStrategy(ChainingStrategy.ALWAYS);
      context.generateUid("write").ifPresent(written::uid);
      DataStreamSink<Void> end = written.sinkTo(new DiscardingSink<>()).name("end");
      end.getTransformation().setParallelism(subtasks, overwrites || isParallelismSet());
      context.generateUid("end").ifPresent(end::uid);
      return end;
    }

    private boolean isParallelismSet() {
      return table.options.containsKey(PARALLELISM);
    }

    @Override
    public Optional<Integer> getParallelism() {
      return Optional.ofNullable(table.options.get(PARALLELISM))
          .map(count -> Integer.valueOf(count.trim()));
    }
  }
}
