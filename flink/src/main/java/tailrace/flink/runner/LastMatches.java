package tailrace.flink.runner;

import org.apache.flink.types.Row;

/** The matches of a group's one live row. Its retraction may find more of them, or fewer. */
public final class LastMatches extends RowList {
  private static final long serialVersionUID = 1;

  public void accumulate(Row memory, Object row) {
    rowsOf(memory).add(row);
  }

  public void retract(Row memory, Object row) {
    rowsOf(memory).clear();
  }
}
