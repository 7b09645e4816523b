package tailrace.flink.hologres;

import java.util.List;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.RowData;

/** Has the vendor's name, though the engine asks the server and no JDBC driver does. */
public final class HologresJDBCReader extends AbstractHologresReader<RowData> {
  private HologresJDBCReader(
      HologresConnectionParam param, TableSchema schema, List<String> primaryKey, String[] keys) {
    super(param, HologresTableSchema.rowTypeOf(schema), primaryKey, keys);
  }

  /** Checks the columns against the table's, and opens no connection. */
  public static HologresJDBCReader createTableReader(
      HologresConnectionParam param,
      TableSchema schema,
      String[] lookupKeys,
      HologresTableSchema table) {
    table.check(param, List.of(schema.getFieldNames()));
    return new HologresJDBCReader(
        HologresTableSchema.forTableAlone(param), schema, table.keyFor(schema), lookupKeys);
  }
}
