package tailrace.flink.hologres;

import static tailrace.flink.TailraceException.require;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.RowData;

/** Has the vendor's name, though the engine writes the rows and no JDBC driver does. */
public final class HologresJDBCWriter extends AbstractHologresWriter<RowData> {
  private HologresJDBCWriter(
      HologresConnectionParam param, TableSchema schema, int[] positions, List<String> key) {
    super(param, HologresTableSchema.rowTypeOf(schema), positions, key);
  }

  /** The target columns are positions in the schema, and none means all. */
  public static HologresJDBCWriter createRowDataWriter(
      HologresConnectionParam param,
      TableSchema schema,
      HologresTableSchema table,
      Integer[] targetColumns) {
    int count = schema.getFieldCount();
    for (int position : targetColumns) {
      require(
          position >= 0 && position < count,
          "There is no target column %d in a schema of %d.",
          position,
          count);
    }
    IntStream positions =
        targetColumns.length == 0
            ? IntStream.range(0, count)
            : Arrays.stream(targetColumns).mapToInt(Integer::intValue);
    List<String> key = table.keyFor(schema);
    HologresJDBCWriter writer = new HologresJDBCWriter(param, schema, positions.toArray(), key);
    List<String> written = writer.written.getFieldNames();
    table.check(param, written);
    require(written.containsAll(key), "The target columns must hold the primary key %s.", key);
    return writer;
  }
}
