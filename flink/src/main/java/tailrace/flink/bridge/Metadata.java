package tailrace.flink.bridge;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.TailraceException;

/** The columns that describe a change of Hologres or PostgreSQL. */
public final class Metadata {
  private static final Map<String, DataType> TYPES =
      Map.of(
          "hg_binlog_lsn", DataTypes.BIGINT(),
          "hg_binlog_event_type", DataTypes.BIGINT(),
          "hg_binlog_timestamp_us", DataTypes.BIGINT(),
          "hg_shard_id", DataTypes.INT(),
          "db_name", DataTypes.STRING(),
          "table_name", DataTypes.STRING());

  private Metadata() {}

  /** In the order of their names. */
  public static Map<String, DataType> types() {
    return new TreeMap<>(TYPES);
  }

  /** Gives these after the columns that the spec gives. */
  public static TableSpec append(TableSpec spec, List<String> names) {
    for (String name : names) {
      TailraceException.require(
          TYPES.containsKey(name),
          "'%s' is no metadata column. They are %s.",
          name,
          types().keySet());
      spec = spec.adding(new RowType.RowField(name, TYPES.get(name).getLogicalType()));
    }
    return spec;
  }
}
