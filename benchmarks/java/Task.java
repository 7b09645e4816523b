import java.util.Properties;

/** What the harness asks of a client. */
final class Task {
  static final String HOST = System.getenv("PGHOST");
  static final String PORT = System.getenv("PGPORT");
  static final String DATABASE = System.getenv("PGDATABASE");
  static final String USER = System.getenv("PGUSER");
  static final String PASSWORD = System.getenv("PGPASSWORD");
  static final String TABLE = "public." + System.getenv("BENCH_TABLE");
  static final String SLOT = System.getenv("BENCH_SLOT");
  static final int ROWS = Integer.parseInt(System.getenv("BENCH_ROWS"));

  private Task() {}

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
