package tailrace.flink.hologres;

import static tailrace.flink.TailraceException.require;

import java.util.List;
import java.util.Set;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.bridge.TableSpec;
import tailrace.flink.hologres.CacheConfig.CacheStrategy;

/** A table that is asked by some of its columns, for rows of type T. */
public abstract class AbstractHologresReader<T> {
  private final HologresConnectionParam param;
  private final RowType columns;
  private final List<String> primaryKey;
  private final List<String> lookupKeys;

  AbstractHologresReader(
      HologresConnectionParam param, RowType columns, List<String> primaryKey, String[] keys) {
    this.param = param;
    this.columns = columns;
    this.primaryKey = primaryKey;
    this.lookupKeys = List.of(keys);
    require(keys.length > 0, "A reader of %s needs at least one lookup key.", param.table());
  }

  /** Checks the arguments of a lookup function against this reader's. */
  final TableSpec toSpec(
      String name, TableSchema schema, String[] keys, CacheStrategy cache, boolean hasPrimaryKey) {
    require(
        Set.copyOf(List.of(keys)).equals(Set.copyOf(lookupKeys)),
        "'%s' has the lookup keys %s, and its reader has %s.",
        name,
        List.of(keys),
        lookupKeys);
    require(
        !hasPrimaryKey || !primaryKey.isEmpty() && lookupKeys.containsAll(primaryKey),
        "The lookup keys %s of '%s' do not hold its primary key, so a row may have several "
            + "matches. Pass false for hasPrimaryKey.",
        lookupKeys,
        name);
    RowType given = HologresTableSchema.rowTypeOf(schema);
    TableSpec spec =
        cache
            .applyTo(param)
            .toSpec()
            .declaring(columns, primaryKey)
            .selecting(given.getFieldNames());
    for (RowType.RowField field : given.getFields()) {
      int position = columns.getFieldIndex(field.getName());
      require(
          columns.getTypeAt(position).copy(true).equals(field.getType().copy(true)),
          "The column '%s' is %s for '%s', and %s for its reader. Declare the two alike.",
          field.getName(),
          field.getType(),
          name,
          columns.getTypeAt(position));
    }
    spec.typeOf(lookupKeys);
    spec.checkQuery();
    return spec;
  }
}
