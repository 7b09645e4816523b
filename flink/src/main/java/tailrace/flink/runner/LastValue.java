package tailrace.flink.runner;

import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;

/** The value that came last, even a NULL, for a group that has at most one live row. */
public final class LastValue extends Memory {
  private static final long serialVersionUID = 1;

  public void accumulate(Row memory, Object value) {
    memory.setField(0, value);
  }

  /** Flink counts the group's rows, and itself takes back the result when none is left. */
  public void retract(Row memory, Object value) {}

  @Override
  DataType resultOf(DataType argument) {
    return argument.nullable();
  }
}
