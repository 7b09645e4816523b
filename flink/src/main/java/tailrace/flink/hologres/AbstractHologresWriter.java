package tailrace.flink.hologres;

import java.util.List;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.Projection;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.bridge.TableSpec;

/** A table, and which fields of rows of type T are written to it. */
public abstract class AbstractHologresWriter<T> {
  final int[] positions;
  final RowType written;
  private final HologresConnectionParam param;
  private final List<String> key;

  AbstractHologresWriter(
      HologresConnectionParam param, RowType rows, int[] positions, List<String> key) {
    this.param = param;
    this.positions = positions;
    this.written = (RowType) Projection.of(positions).project(rows);
    this.key = key;
  }

  /** A stream does not say whether it has updates, so only a table with a key takes them. */
  final TableSpec toSpec(HologresConnectionParam sinkParam) {
    TableSpec spec =
        param
            .merged(sinkParam.toMap(), "The parameters of the sink and of its writer")
            .toSpec()
            .declaring(written, key)
            .taking(key.isEmpty() ? ChangelogMode.insertOnly() : ChangelogMode.all(), false);
    spec.checkSink();
    return spec;
  }
}
