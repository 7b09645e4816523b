import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import tailrace.flink.hologres.AbstractHologresReader;
import tailrace.flink.hologres.CacheConfig;
import tailrace.flink.hologres.HologresConnectionParam;
import tailrace.flink.hologres.HologresJDBCReader;
import tailrace.flink.hologres.HologresLookupFunction;
import tailrace.flink.hologres.HologresTableSchema;

/**
 * Looks three ids up in a table, and prints what each has.
 *
 * <p>CREATE TABLE numbers (id int PRIMARY KEY, number bigint) WITH (orientation = 'row')
 */
public final class DimensionExample {
  /** Ends after the third. */
  public static void main(String[] arguments) throws Exception {
    final StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();

    Configuration config = Login.of(arguments, "numbers");
    HologresConnectionParam param = new HologresConnectionParam(config);

    TableSchema schema =
        TableSchema.builder()
            .field("id", DataTypes.INT().notNull())
            .field("number", DataTypes.BIGINT())
            .primaryKey("id")
            .build();

    HologresTableSchema table = HologresTableSchema.get(param);
    CacheConfig cache = CacheConfig.createCacheConfig(config, "NONE");
    String[] keys = table.get().getPrimaryKeys();
    AbstractHologresReader<RowData> reader =
        HologresJDBCReader.createTableReader(param, schema, keys, table);
    var lookup =
        new HologresLookupFunction(
            "dim_table", schema, keys, cache.getCacheStrategy(), reader, /* hasPrimaryKey= */ true);

    env.fromData(1, 2, 3).map(new Describe(lookup)).print();
    env.execute();
  }

  private static final class Describe extends RichMapFunction<Integer, String> {
    private final HologresLookupFunction lookup;

    Describe(HologresLookupFunction lookup) {
      this.lookup = lookup;
    }

    @Override
    public void open(OpenContext context) {
      lookup.open(new FunctionContext(getRuntimeContext()));
    }

    @Override
    public String map(Integer id) {
      return lookup.lookup(GenericRowData.of(id)).stream()
          .map(row -> id + " has " + row.getLong(1))
          .findAny()
          .orElse(id + " has nothing");
    }

    @Override
    public void close() {
      lookup.close();
    }
  }
}
