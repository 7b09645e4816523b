import java.util.List;
import java.util.Properties;

/** What the harness asks of a client. */
final class Task {
  static final String HOST = System.getenv("PGHOST");
  static final String PORT = System.getenv("PGPORT");
  static final String DATABASE = System.getenv("PGDATABASE");
  static final String USER = System.getenv("PGUSER");
  static final String PASSWORD = System.getenv("PGPASSWORD");
  static final String TABLE = "public." + System.getenv("BENCH_TABLE");
  static final List<String> KEY = List.of(System.getenv("BENCH_KEY").split(","));
  static final String INPUT = System.getenv("BENCH_INPUT");
  static final String SCRATCH = System.getenv("BENCH_SCRATCH");
  static final String SLOT = System.getenv("BENCH_SLOT");
  static final int ROWS = Integer.parseInt(System.getenv("BENCH_ROWS"));
  static final int CACHE_ROWS =
      Integer.parseInt(System.getenv().getOrDefault("BENCH_CACHE_ROWS", "0"));

  /** As many as tailrace's default pool. */
  static final int CONNECTIONS = 5;

  static final int CORES = Runtime.getRuntime().availableProcessors();

  private Task() {}

  static String jdbcUrl(String driver) {
    return "jdbc:%s://%s:%s/%s".formatted(driver, HOST, PORT, DATABASE);
  }

  /** The settings of Debezium, on its own or inside Flink CDC, that suit the workload. */
  static Properties tuning(String workload) {
    Properties settings = new Properties();
    settings.setProperty("publication.name", System.getenv("BENCH_PUBLICATION"));
    settings.setProperty("publication.autocreate.mode", "disabled");
    settings.setProperty("max.batch.size", "8192");
    settings.setProperty("max.queue.size", "32768");
    // The default of 500 ms is slept whenever the queue or the socket is empty.
    settings.setProperty("poll.interval.ms", workload.equals("latency") ? "1" : "10");
    return settings;
  }
}
