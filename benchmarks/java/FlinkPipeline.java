import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Revenue by country in Flink SQL, from Flink CDC through a JDBC lookup to a JDBC sink. */
final class FlinkPipeline {
  private static final String ORDERS =
      """
      CREATE TABLE orders (
        id BIGINT PRIMARY KEY NOT ENFORCED, user_id INT, amount DECIMAL(12, 2), now AS PROCTIME()
      ) WITH (
        'connector' = 'postgres-cdc', 'hostname' = '%s', 'port' = '%s', 'database-name' = '%s',
        'schema-name' = 'public', 'table-name' = '%s', 'slot.name' = '%s',
        'decoding.plugin.name' = 'pgoutput', %s, %s)""";
  private static final String USERS =
      """
      CREATE TABLE users (user_id INT PRIMARY KEY NOT ENFORCED, country STRING) WITH (
        'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '1000000', %s)""";
  private static final String REVENUE =
      """
      CREATE TABLE revenue (country STRING PRIMARY KEY NOT ENFORCED, revenue DECIMAL(38, 2)) WITH (
        'sink.buffer-flush.interval' = '50 ms', %s)""";
  private static final String JOB =
      """
      INSERT INTO revenue
      SELECT IFNULL(country, 'unknown'), SUM(amount)
      FROM orders LEFT JOIN users FOR SYSTEM_TIME AS OF orders.now ON orders.user_id = users.user_id
      GROUP BY IFNULL(country, 'unknown')""";
  private static final String LOGIN =
      "'username' = '%s', 'password' = '%s'".formatted(Task.USER, Task.PASSWORD);

  private FlinkPipeline() {}

  public static void main(String[] arguments) throws Exception {
    // The default source has one subtask. The parallel, incremental one is slower on two cores.
    Map<String, String> settings =
        Map.of("parallelism.default", "1", "pipeline.object-reuse", "true");
    TableEnvironment tables = TableEnvironment.create(Configuration.fromMap(settings));
    MiniBatching.enable(tables, "200 ms", MiniBatching.LARGE);

    String table = System.getenv("BENCH_TABLE");
    tables.executeSql(
        ORDERS.formatted(Task.HOST, Task.PORT, Task.DATABASE, table, Task.SLOT, LOGIN, tuning()));
    tables.executeSql(USERS.formatted(jdbc("users")));
    tables.executeSql(REVENUE.formatted(jdbc("revenue")));
    TableResult job = tables.executeSql(JOB);
    System.out.println("{}");
    job.await();
  }

  private static String jdbc(String table) {
    return "'connector' = 'jdbc', 'url' = '%s', 'table-name' = '%s', %s"
        .formatted(Task.jdbcUrl("postgresql"), table, LOGIN);
  }

  private static String tuning() {
    return String.join(
        ", ",
        Task.tuning("pipeline").entrySet().stream()
            .map(each -> "'debezium.%s' = '%s'".formatted(each.getKey(), each.getValue()))
            .toList());
  }
}
