package tailrace.flink.runner;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;

/** A memory of several rows, in the order in which they came. */
abstract class RowList extends Memory {
  private static final long serialVersionUID = 1;

  static List<Object> rowsOf(Row memory) {
    return memory.getFieldAs(0);
  }

  @Override
  public Row createAccumulator() {
    return Row.of(new ArrayList<>());
  }

  @Override
  DataType resultOf(DataType argument) {
    return DataTypes.ARRAY(argument).bridgedTo(List.class);
  }
}
