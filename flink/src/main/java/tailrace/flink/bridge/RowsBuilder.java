package tailrace.flink.bridge;

import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Gathers rows as Arrow's columns. */
public final class RowsBuilder {
  private final ColumnBuilder struct;
  private long bytes;
  private RuntimeException failure;

  public RowsBuilder(RowType type) {
    this(type, IntStream.range(0, type.getFieldCount()).toArray());
  }

  /** Takes each of the type's fields from its position in a wider row. */
  public RowsBuilder(RowType type, int[] positions) {
    struct = ColumnBuilder.ofRows(type, positions);
  }

  /** A row that fails may be in only some of the columns, so the builder is then of no use. */
  public void add(RowData row) {
    checkIsWhole();
    try {
      bytes += struct.append(row);
    } catch (RuntimeException e) {
      failure = e;
      throw e;
    }
  }

  public int size() {
    return struct.length;
  }

  public long byteSize() {
    return bytes;
  }

  /** Gives the rows so far, and starts anew. */
  public Layout take() {
    checkIsWhole();
    bytes = 0;
    return struct.take();
  }

  private void checkIsWhole() {
    if (failure != null) {
      throw new IllegalStateException("An earlier row could not be converted.", failure);
    }
  }
}
