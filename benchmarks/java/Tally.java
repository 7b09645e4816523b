import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Locale;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** Consumes changes, and prints the result after the last one. */
final class Tally {
  private final long[] delayNanos;
  private int rows;
  private long keySum;
  private Stopwatch stopwatch;

  Tally(String workload) {
    delayNanos = workload.equals("latency") ? new long[Task.ROWS] : null;
  }

  void add(SourceRecord change) {
    Struct envelope = (Struct) change.value();
    if (envelope.schema().field("after") == null) {
      return; // A heartbeat.
    }
    if (rows == 0) {
      // Starting here leaves out the JVM's start-up, and the connector's too.
      stopwatch = new Stopwatch();
    }
    Struct row = envelope.getStruct("after");
    if (delayNanos != null) {
      Instant now = Instant.now();
      Instant written = Instant.parse(row.getString("created_at"));
      delayNanos[rows] = Duration.between(written, now).toNanos();
    }
    keySum += row.getInt64("id") + row.getInt32("user_id");
    if (++rows == Task.ROWS) {
      report();
    }
  }

  private void report() {
    System.out.printf(
        Locale.ROOT,
        "{%s, \"rows\": %d, \"key_sum\": %d%s}%n",
        stopwatch.read(),
        rows,
        keySum,
        delayNanos == null ? "" : percentiles());
  }

  private String percentiles() {
    // The first half lets the JVM compile its hot code.
    long[] warm = Arrays.stream(delayNanos, rows / 2, rows).sorted().toArray();
    return String.format(
        Locale.ROOT,
        ", \"p50_ms\": %f, \"p99_ms\": %f",
        warm[warm.length / 2] / 1e6,
        warm[warm.length * 99 / 100] / 1e6);
  }
}
