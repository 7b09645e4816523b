package tailrace.flink.bridge;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import org.apache.flink.metrics.MetricGroup;
import tailrace.flink.TailraceException;

/**
 * Owns one of the engine's objects. Calls take turns, and an interrupt, which is how Flink cancels
 * a task, ends the one that waits.
 */
public final class NativeTask implements AutoCloseable {
  private static final long METRICS_INTERVAL = TimeUnit.SECONDS.toNanos(1);

  private final long handle = Native.create();
  private final Interruptible interruptible = new Interruptible();
  private final Map<String, AtomicLong> gauges = new HashMap<>();
  private long metricsDue = System.nanoTime();
  private boolean isDestroyed;

  /** Makes one, which the argument fills. */
  public static NativeTask open(LongConsumer open) {
    NativeTask task = new NativeTask();
    try {
      task.run(open);
      return task;
    } catch (RuntimeException e) {
      task.close();
      throw e;
    }
  }

  /** Lends the handle for one call. */
  public synchronized <T> T call(LongFunction<T> call) {
    if (!interruptible.isOpen()) {
      throw TailraceException.of(TailraceException.Kind.CANCELLED, "The task has been stopped.");
    }
    return interruptible.during(call);
  }

  /** The same, with no result. */
  public void run(LongConsumer call) {
    call(
        task -> {
          call.accept(task);
          return null;
        });
  }

  /** Brings the gauges under "tailrace" up to date, once a second at most. */
  public void report(MetricGroup group) {
    if (System.nanoTime() - metricsDue < 0) {
      return;
    }
    metricsDue = System.nanoTime() + METRICS_INTERVAL;
    Json.parse(call(Native::metrics))
        .fields()
        .forEachRemaining(metric -> report(group, metric.getKey(), metric.getValue().asLong()));
  }

  /** Sets one gauge, until the engine gives it a value of its own. */
  public void report(MetricGroup group, String metric, long value) {
    gauges.computeIfAbsent(metric, name -> register(group, name)).set(value);
  }

  private static AtomicLong register(MetricGroup group, String name) {
    AtomicLong value = new AtomicLong();
    group.addGroup("tailrace").gauge(name.replace('.', '_'), value::get);
    return value;
  }

  @Override
  public void close() {
    try {
      interruptible.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    synchronized (this) {
      if (!isDestroyed) {
        isDestroyed = true;
        Native.destroy(handle);
      }
    }
  }

  /** The JDK closes such a channel when a thread within begin() is interrupted. */
  private final class Interruptible extends AbstractInterruptibleChannel {
    <T> T during(LongFunction<T> call) {
      begin();
      try {
        return call.apply(handle);
      } finally {
        try {
          end(true);
        } catch (AsynchronousCloseException expected) {
          // The call has failed as cancelled, or the next one will.
        }
      }
    }

    @Override
    protected void implCloseChannel() {
      Native.stop(handle);
    }
  }
}
