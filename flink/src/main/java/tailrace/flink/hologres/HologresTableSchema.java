package tailrace.flink.hologres;

import static tailrace.flink.TailraceException.require;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.api.constraints.UniqueConstraint;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.TailraceException;
import tailrace.flink.bridge.SourceTraits;

/** A table's columns and key, as its server has them. */
public final class HologresTableSchema implements Serializable {
  private static final long serialVersionUID = 1;

  private final String table;
  private final String[] columns;
  private final String[] key;

  private HologresTableSchema(String table, SourceTraits traits) {
    this.table = table;
    columns = traits.columns.toArray(String[]::new);
    key = traits.key.toArray(String[]::new);
  }

  /** Asks the server. */
  public static HologresTableSchema get(HologresConnectionParam param) {
    return new HologresTableSchema(param.table(), forTableAlone(param).toSpec().inspectSource());
  }

  /** The vendor's programs take this step before they ask for the keys. */
  public HologresTableSchema get() {
    return this;
  }

  public String[] getColumnNames() {
    return columns.clone();
  }

  public String[] getPrimaryKeys() {
    return key.clone();
  }

  /** Without what only a change stream needs, and so would demand a key. */
  static HologresConnectionParam forTableAlone(HologresConnectionParam param) {
    return param
        .without(List.of(HologresConfigs.BINLOG_CHANGE_LOG_MODE))
        .with(HologresConfigs.BINLOG, false);
  }

  static RowType rowTypeOf(TableSchema schema) {
    return (RowType) schema.toPhysicalRowDataType().getLogicalType();
  }

  static List<String> keyOf(TableSchema schema) {
    return schema.getPrimaryKey().map(UniqueConstraint::getColumns).orElse(List.of());
  }

  /** The declared key, or else the table's, if the columns hold that. */
  List<String> keyFor(TableSchema schema) {
    boolean holdsKey = List.of(schema.getFieldNames()).containsAll(List.of(key));
    return keyOf(schema).isEmpty() && holdsKey ? List.of(key) : keyOf(schema);
  }

  void check(HologresConnectionParam param, List<String> declared) {
    require(
        param.table().equals(table),
        "The connection parameters name the table '%s', and the HologresTableSchema is of '%s'.",
        param.table(),
        table);
    for (String name : declared) {
      if (!List.of(columns).contains(name)) {
        throw TailraceException.of(
            TailraceException.Kind.SCHEMA,
            String.format("%s has no column '%s', but %s.", table, name, List.of(columns)));
      }
    }
  }
}
