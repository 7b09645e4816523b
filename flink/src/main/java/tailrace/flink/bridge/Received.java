package tailrace.flink.bridge;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.table.data.columnar.vector.VectorizedColumnBatch;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** What one poll or lookup has given. The native library calls the private methods. */
public final class Received {
  /** Each makes a row as it is asked for. */
  public final List<List<RowData>> batches = new ArrayList<>();

  public byte[][] finishedSplits;
  public boolean canSave;
  public boolean hasEnded;

  private final RowType type;

  public Received(RowType type) {
    this.type = type;
  }

  private void receive(long array, byte[] kinds) {
    batches.add(new Rows(Vectors.batchOf(new ArrowArray(array), type), kinds));
  }

  private void conclude(byte[][] finishedSplits, boolean canSave, boolean hasEnded) {
    this.finishedSplits = finishedSplits;
    this.canSave = canSave;
    this.hasEnded = hasEnded;
  }

  private static final class Rows extends AbstractList<RowData> {
    private final VectorizedColumnBatch columns;
    /** Empty if every row is an insert. */
    private final byte[] kinds;

    Rows(VectorizedColumnBatch columns, byte[] kinds) {
      this.columns = columns;
      this.kinds = kinds;
    }

    @Override
    public RowData get(int index) {
      RowData row = new ColumnarRowData(columns, index);
      if (kinds.length > 0) {
        row.setRowKind(RowKind.fromByteValue(kinds[index]));
      }
      return row;
    }

    @Override
    public int size() {
      return columns.getNumRows();
    }
  }
}
