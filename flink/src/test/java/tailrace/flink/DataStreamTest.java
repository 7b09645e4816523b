package tailrace.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tailrace.flink.hologres.CacheConfig;
import tailrace.flink.hologres.HologresAsyncLookupFunction;
import tailrace.flink.hologres.HologresBinlogSource;
import tailrace.flink.hologres.HologresConfigs;
import tailrace.flink.hologres.HologresConfigs.StartupMode;
import tailrace.flink.hologres.HologresConnectionParam;
import tailrace.flink.hologres.HologresJDBCReader;
import tailrace.flink.hologres.HologresJDBCWriter;
import tailrace.flink.hologres.HologresLookupFunction;
import tailrace.flink.hologres.HologresSinkFunction;
import tailrace.flink.hologres.HologresTableSchema;

/** The arguments that the examples leave at their defaults. */
class DataStreamTest {
  private static final TableSchema SCHEMA =
      TableSchema.builder()
          .field("id", DataTypes.INT())
          .field("name", DataTypes.STRING())
          .field("age", DataTypes.INT())
          .build();

  private final StreamExecutionEnvironment env =
      StreamExecutionEnvironment.createLocalEnvironment(2);
  private final Configuration config = Server.options("users");

  @BeforeEach
  void createUsers() {
    Server.createTable("users", "id int PRIMARY KEY, name text, age int", "id");
    Server.execute("INSERT INTO users VALUES (1, 'Ada', 30), (2, 'n/a', 40), (3, 'Cy', 5)");
  }

  @Test
  void sourceFiltersBlanksAndEnds() throws Exception {
    config.set(HologresConfigs.CONNECTION_SSL_MODE, HologresConfigs.ConnectionSslMode.DISABLE);
    List<String> rows =
        env.fromSource(source("age > 18", 2), WatermarkStrategy.noWatermarks(), "users")
            .map(row -> (row.isNullAt(1) ? "nobody" : row.getString(1)) + " " + row.getString(3))
            .executeAndCollect(10);
    assertThat(rows).containsExactlyInAnyOrder("Ada users", "nobody users");
  }

  @Test
  void anEnumWithHyphenIsSpelledAsTheEngineTakesIt() {
    config.set(HologresConfigs.CONNECTION_SSL_MODE, HologresConfigs.ConnectionSslMode.VERIFY_CA);
    assertThatThrownBy(() -> source("", -1)).hasMessageContaining("'verify-ca' needs");
  }

  @Test
  void wrongArgumentsAreRefusedAtOnce() {
    assertThatThrownBy(() -> source("", -2)).hasMessageContaining("-1 means no limit");
    assertThatThrownBy(() -> source("agee > 1", -1)).hasMessageContaining("'age'");
    assertThatThrownBy(() -> lookup("NONE", "name", true)).hasMessageContaining("several matches");
    assertThatThrownBy(() -> lookup("SOME", "id", true)).hasMessageContaining("LRU");
    assertThatThrownBy(() -> sink(1)).hasMessageContaining("primary key");
    config.set(HologresConfigs.BINLOG_STARTUP_MODE, StartupMode.LATEST_OFFSET);
    assertThatThrownBy(() -> source("", -1)).hasMessageContaining("disagree");
  }

  @Test
  void lookupKeepsItsAnswersOnlyWithCache() throws Exception {
    HologresAsyncLookupFunction cached = lookup("LRU", "id", true);
    HologresAsyncLookupFunction uncached = lookup("NONE", "id", true);
    cached.open(new FunctionContext(null));
    uncached.open(new FunctionContext(null));
    assertThat(agesOf(cached, 1)).containsExactly(30);
    assertThat(agesOf(uncached, 1)).containsExactly(30);
    assertThat(agesOf(cached, 9)).isEmpty();
    Server.execute("UPDATE users SET age = 31 WHERE id = 1");
    assertThat(agesOf(cached, 1)).containsExactly(30);
    assertThat(agesOf(uncached, 1)).containsExactly(31);
    cached.close();
    uncached.close();
  }

  @Test
  void keyThatFailsLeavesNothingForTheNext() throws Exception {
    HologresConnectionParam param = new HologresConnectionParam(config);
    String[] keys = {"id", "name"};
    HologresLookupFunction lookup =
        new HologresLookupFunction(
            "users",
            SCHEMA,
            keys,
            CacheConfig.createCacheConfig(config, "NONE").getCacheStrategy(),
            HologresJDBCReader.createTableReader(
                param, SCHEMA, keys, HologresTableSchema.get(param)),
            true);
    lookup.open(new FunctionContext(null));
    assertThatThrownBy(() -> lookup.lookup(GenericRowData.of(1, "no StringData")))
        .isInstanceOf(ClassCastException.class);
    assertThat(lookup.lookup(GenericRowData.of(3, StringData.fromString("Cy")))).hasSize(1);
    lookup.close();
  }

  @Test
  void rowThatFailsEndsTheSinkEvenIfThatIsCaught() {
    env.fromData(7)
        .flatMap(
            (Integer id, Collector<RowData> out) -> {
              try {
                out.collect(GenericRowData.of(id, "no StringData", 1));
              } catch (RuntimeException expected) {
                out.collect(GenericRowData.of(id + 1, StringData.fromString("Di"), 2));
              }
            },
            TypeInformation.of(RowData.class))
        .addSink(sink());
    assertThatThrownBy(env::execute).hasRootCauseInstanceOf(ClassCastException.class);
    assertThat(Server.execute("SELECT id FROM users WHERE id > 3")).isEmpty();
  }

  @Test
  void sinkAppliesChangesToItsColumnsAtTheLastCheckpoint() throws Exception {
    env.enableCheckpointing(100);
    env.fromData(1, 3, 4)
        .<RowData>map(
            id ->
                GenericRowData.ofKind(
                    id == 3 ? RowKind.DELETE : RowKind.INSERT, id, StringData.fromString("x"), 7))
        .addSink(sink(2, 0));
    env.execute();
    assertThat(Server.execute("SELECT users::text FROM users ORDER BY id"))
        .containsExactly("(1,Ada,7)", "(2,n/a,40)", "(4,,7)");
  }

  private HologresBinlogSource source(String predicate, long maxRecords) {
    return new HologresBinlogSource(
        new HologresConnectionParam(config),
        SCHEMA,
        config,
        StartupMode.INITIAL,
        "users",
        predicate,
        maxRecords,
        Set.of("n/a"),
        List.of("table_name"));
  }

  private HologresAsyncLookupFunction lookup(String cache, String key, boolean hasPrimaryKey) {
    HologresConnectionParam param = new HologresConnectionParam(config);
    String[] keys = {key};
    return new HologresAsyncLookupFunction(
        "users",
        SCHEMA,
        keys,
        CacheConfig.createCacheConfig(config, cache).getCacheStrategy(),
        HologresJDBCReader.createTableReader(param, SCHEMA, keys, HologresTableSchema.get(param)),
        hasPrimaryKey);
  }

  private HologresSinkFunction sink(Integer... columns) {
    HologresConnectionParam param = new HologresConnectionParam(config);
    HologresTableSchema table = HologresTableSchema.get(param);
    return new HologresSinkFunction(
        param, HologresJDBCWriter.createRowDataWriter(param, SCHEMA, table, columns));
  }

  private static List<Integer> agesOf(HologresAsyncLookupFunction lookup, int id) throws Exception {
    return lookup.asyncLookup(GenericRowData.of(id)).get().stream()
        .map(row -> row.getInt(2))
        .collect(Collectors.toList());
  }
}
