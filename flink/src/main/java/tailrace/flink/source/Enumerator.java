package tailrace.flink.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;
import tailrace.flink.bridge.Native;
import tailrace.flink.bridge.NativeTask;
import tailrace.flink.bridge.TableSpec;

/** Passes Flink's calls to the engine's coordinator, and its orders to the readers. */
final class Enumerator implements SplitEnumerator<Split, byte[]> {
  private static final long TICK_MILLIS = 100;

  private final TableSpec spec;
  private final boolean bounded;
  private final SplitEnumeratorContext<Split> context;
  private final byte[] saved;
  private final NativeTask coordinator = new NativeTask();
  /** False before the start and after a failure, when Flink may still call for a moment. */
  private boolean isRunning;

  Enumerator(
      TableSpec spec, boolean bounded, SplitEnumeratorContext<Split> context, byte[] savedOrNull) {
    this.spec = spec;
    this.bounded = bounded;
    this.context = context;
    this.saved = savedOrNull;
    // The tasks may run before start() has, and the job must not seem started then.
    coordinator.report(context.metricGroup(), "source.is_starting", 1);
  }

  @Override
  public void start() {
    boolean takesCheckpoints = Checkpointing.isOn(context, bounded);
    byte[] json = spec.checkpointed(takesCheckpoints, false).toJson();
    int readers = context.currentParallelism();
    coordinator.run(task -> Native.openCoordinator(task, json, readers, name(), saved));
    isRunning = true;
    context.callAsync(() -> null, (nothing, failure) -> tell(task -> {}), 0, TICK_MILLIS);
  }

  /** Of its slot: the same after each restart of this job, and unlike that of any other. */
  private byte[] name() {
    Map<String, String> scope = context.metricGroup().getAllVariables();
    String job = scope.get("<job_id>");
    String operator = scope.get("<operator_id>");
    // In application mode, the job's id may start with zeros and end with a hash, or the reverse.
    long folded =
        Long.parseUnsignedLong(job.substring(0, 16), 16)
            ^ Long.parseUnsignedLong(job.substring(16), 16);
    return String.format("tailrace_flink_%016x_%.8s", folded, operator).getBytes(UTF_8);
  }

  @Override
  public void handleSourceEvent(int reader, SourceEvent event) {
    if (event instanceof Events.Joined) {
      Events.Joined joined = (Events.Joined) event;
      tell(task -> Native.join(task, reader, joined.unfinished, joined.finished));
    } else if (event instanceof Events.Finished) {
      context.sendEventToSourceReader(reader, Events.Signal.NOTED);
      tell(task -> Native.onFinished(task, reader, ((Events.Finished) event).split));
    } else {
      tell(Native::onEnded);
      context.signalNoMoreSplits(reader);
    }
  }

  private void tell(LongConsumer news) {
    if (!isRunning) {
      return;
    }
    isRunning = false;
    coordinator.run(news.andThen(task -> Native.advance(task, this::send)));
    coordinator.report(context.metricGroup());
    isRunning = true;
  }

  private void send(int reader, int order, byte[] assignment) {
    if (order == Native.Dispatch.READ) {
      context.assignSplit(new Split(assignment, false), reader);
    } else if (order == Native.Dispatch.IDLE) {
      context.sendEventToSourceReader(reader, Events.Signal.IDLE);
    } else {
      context.signalNoMoreSplits(reader);
    }
  }

  /** Flink calls this when it restarts readers and not their enumerator. Failing restarts both. */
  @Override
  public void addSplitsBack(List<Split> splits, int reader) {
    if (isRunning) {
      isRunning = false;
      throw new FlinkRuntimeException(
          "A reader goes back to the last checkpoint, so the whole source does. The failure before "
              + "this one is the cause.");
    }
  }

  /** Flink skips a checkpoint for which this throws, and does not count it as failed. */
  @Override
  public byte[] snapshotState(long checkpoint) {
    if (!isRunning) {
      throw new FlinkRuntimeException("The source has failed.");
    }
    return coordinator.call(task -> Native.saveCoordinator(task, checkpoint));
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    tell(task -> Native.completeCoordinator(task, checkpoint));
  }

  @Override
  public void addReader(int reader) {
    // It counts once it has said what it was restored with.
  }

  @Override
  public void handleSplitRequest(int reader, String host) {
    // Readers do not ask.
  }

  @Override
  public void close() {
    coordinator.close();
  }
}
