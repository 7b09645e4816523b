package tailrace.flink.sink;

import java.util.List;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Sends all changes of a key to one subtask, which keeps them in order. */
public final class KeyHash implements KeySelector<RowData, Integer> {
  private static final long serialVersionUID = 1;

  private final RowData.FieldGetter[] getters;
  private final RowDataSerializer serializer;
  private transient GenericRowData key;

  private KeyHash(RowType type, List<String> names) {
    getters = new RowData.FieldGetter[names.size()];
    LogicalType[] types = new LogicalType[names.size()];
    for (int i = 0; i < types.length; i++) {
      int position = type.getFieldIndex(names.get(i));
      types[i] = type.getTypeAt(position).copy(true);
      getters[i] = RowData.createFieldGetter(types[i], position);
    }
    serializer = new RowDataSerializer(types);
  }

  /** Unlike keyBy, it does not make a batch job sort its rows. */
  public static DataStream<RowData> shuffle(
      DataStream<RowData> changes, RowType type, List<String> key) {
    return changes.partitionCustom(
        (Integer hash, int subtasks) -> Math.floorMod(hash, subtasks), new KeyHash(type, key));
  }

  @Override
  public Integer getKey(RowData row) {
    if (key == null) {
      key = new GenericRowData(getters.length);
    }
    for (int i = 0; i < getters.length; i++) {
      key.setField(i, getters[i].getFieldOrNull(row));
    }
    // Only the binary form hashes alike in every process, whatever class holds the values.
    return serializer.toBinaryRow(key).hashCode();
  }
}
