package tailrace.flink.hologres;

import java.util.List;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.RowData;
import tailrace.flink.hologres.CacheConfig.CacheStrategy;
import tailrace.flink.lookup.AsyncLookup;

/** Answers all keys that wait with few queries, as from a RichAsyncFunction. */
public final class HologresAsyncLookupFunction extends AsyncLookup {
  private static final long serialVersionUID = 1;

  /** It takes rows of the lookup keys, and gives rows of the schema. */
  public HologresAsyncLookupFunction(
      String name,
      TableSchema schema,
      String[] lookupKeys,
      CacheStrategy cache,
      AbstractHologresReader<RowData> reader,
      boolean hasPrimaryKey) {
    super(reader.toSpec(name, schema, lookupKeys, cache, hasPrimaryKey), List.of(lookupKeys));
  }
}
