package tailrace.flink.lookup;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.bridge.Layout;
import tailrace.flink.bridge.Native;
import tailrace.flink.bridge.NativeTask;
import tailrace.flink.bridge.Received;
import tailrace.flink.bridge.RowsBuilder;
import tailrace.flink.bridge.TableSpec;

/** A table and its cache, which answer many keys at once. */
final class Dimension implements AutoCloseable {
  private final TableSpec spec;
  private final MetricGroup metrics;
  private final NativeTask lookup;
  private final RowType keyType;
  private RowsBuilder builder;

  Dimension(TableSpec spec, List<String> key, MetricGroup metrics) {
    this.spec = spec;
    this.metrics = metrics;
    keyType = spec.typeOf(key);
    builder = new RowsBuilder(keyType);
    byte[] json = spec.lookedUpBy(key).inTask(metrics).toJson();
    lookup = NativeTask.open(task -> Native.openLookup(task, json));
  }

  /** The matches of each key. */
  List<List<RowData>> find(List<RowData> keys) {
    Layout layout = layoutOf(keys);
    Received found = new Received(spec.rowType());
    int[] ranges = lookup.call(task -> Native.find(task, layout, found));
    lookup.report(metrics);

    List<RowData> rows = found.batches.get(0);
    List<List<RowData>> matches = new ArrayList<>(keys.size());
    for (int i = 0; i < ranges.length; i += 2) {
      matches.add(rows.subList(ranges[i], ranges[i] + ranges[i + 1]));
    }
    return matches;
  }

  private Layout layoutOf(List<RowData> keys) {
    try {
      keys.forEach(builder::add);
    } catch (RuntimeException e) {
      builder = new RowsBuilder(keyType); // The caller may go on with other keys.
      throw e;
    }
    return builder.take();
  }

  @Override
  public void close() {
    lookup.close();
  }
}
