import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;

/** Measures a client from the inside. It starts when it is made. */
final class Stopwatch {
  private final Duration startCpu = cpu();
  private final long startNanos = System.nanoTime();

  /** The figures so far, as members of a JSON object. */
  String read() {
    return String.format(
        Locale.ROOT,
        "\"wall_s\": %f, \"cpu_s\": %f, \"peak_mb\": %f",
        (System.nanoTime() - startNanos) / 1e9,
        cpu().minus(startCpu).toNanos() / 1e9,
        peakMegabytes());
  }

  private static Duration cpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  private static double peakMegabytes() {
    try {
      String status = Files.readString(Path.of("/proc/self/status"));
      return Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1")) * 1024 / 1e6;
    } catch (IOException e) {
      throw new IllegalStateException("cannot read the peak memory", e);
    }
  }
}
