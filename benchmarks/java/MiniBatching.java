import org.apache.flink.table.api.TableEnvironment;

/** What Flink's guide to performance advises for an aggregate. */
final class MiniBatching {
  /** The guide's own size, and the faster where a batch seldom has a key twice. */
  static final int SMALL = 5_000;

  static final int LARGE = 50_000;

  private MiniBatching() {}

  static void enable(TableEnvironment tables, String latency, int rows) {
    tables
        .getConfig()
        .set("table.exec.mini-batch.enabled", "true")
        .set("table.exec.mini-batch.allow-latency", latency)
        .set("table.exec.mini-batch.size", Integer.toString(rows));
  }
}
