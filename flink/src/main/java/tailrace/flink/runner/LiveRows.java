package tailrace.flink.runner;

import java.util.List;
import org.apache.flink.types.Row;

/** What each of a group's equal rows was given. A retraction stands for the oldest. */
public final class LiveRows extends RowList {
  private static final long serialVersionUID = 1;

  public void accumulate(Row memory, Object row) {
    rowsOf(memory).add(row);
  }

  /** Takes out one row, whichever the retraction holds. */
  public void retract(Row memory, Object row) {
    List<Object> rows = rowsOf(memory);
    if (!rows.isEmpty()) {
      rows.remove(0);
    }
  }
}
