package tailrace.flink.source;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.RowData;
import tailrace.flink.bridge.Native;
import tailrace.flink.bridge.NativeTask;
import tailrace.flink.bridge.Received;
import tailrace.flink.bridge.TableSpec;

/**
 * Polls the engine on the task's own thread. A barrier can come only between two calls of {@link
 * #pollNext}, so each ends where the engine can save its splits.
 */
final class Reader implements SourceReader<RowData, Split> {
  private static final int POLL_MILLIS = 20;
  // A quiet source mostly rests, or Flink would show its task as busy.
  private static final int QUIET_POLL_MILLIS = 2;
  private static final int REST_MILLIS = 20;

  private final TableSpec spec;
  private final SourceReaderContext context;
  private final List<Split> restored = new ArrayList<>();
  /**
   * The enumerator is saved before the readers are, and Flink holds back what it sends in between.
   * So a finished split is in this or in the enumerator's state, and never in both.
   */
  private final Deque<Split> unnoted = new ArrayDeque<>();

  private NativeTask reader;
  private CompletableFuture<Void> available = new CompletableFuture<>();
  private int openSplits;
  private boolean isQuiet;
  private boolean isIdle;
  private boolean isFinished;

  Reader(TableSpec spec, SourceReaderContext context) {
    this.spec = spec;
    this.context = context;
  }

  @Override
  public void start() {
    byte[] json = spec.inTask(context.metricGroup()).toJson();
    reader = NativeTask.open(task -> Native.openReader(task, json));
    context.sendSourceEventToCoordinator(new Events.Joined(restored));
    restored.clear();
  }

  @Override
  public void addSplits(List<Split> splits) {
    if (reader == null) {
      restored.addAll(splits);
      return;
    }
    splits.forEach(split -> reader.run(task -> Native.assign(task, split.bytes)));
    openSplits += splits.size();
    isIdle = false;
    available.complete(null);
  }

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> output) {
    SourceOutput<RowData> rows = output.createOutputForSplit(Split.ID);
    if (openSplits == 0) {
      if (isIdle) {
        rows.markIdle();
      }
      available = new CompletableFuture<>();
      return isFinished ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
    }
    Received polled;
    do {
      polled = poll(isQuiet ? QUIET_POLL_MILLIS : POLL_MILLIS);
      passOn(polled, rows);
    } while (!polled.canSave);
    isQuiet = polled.batches.isEmpty() && polled.finishedSplits.length == 0;
    if (!isQuiet) {
      return InputStatus.MORE_AVAILABLE;
    }
    available =
        new CompletableFuture<Void>().completeOnTimeout(null, REST_MILLIS, TimeUnit.MILLISECONDS);
    return InputStatus.NOTHING_AVAILABLE;
  }

  private Received poll(int millis) {
    Received polled = new Received(spec.rowType());
    reader.run(task -> Native.poll(task, millis, polled));
    reader.report(context.metricGroup());
    return polled;
  }

  private void passOn(Received polled, SourceOutput<RowData> rows) {
    for (List<RowData> batch : polled.batches) {
      context.metricGroup().getIOMetricGroup().getNumRecordsInCounter().inc(batch.size());
      batch.forEach(rows::collect);
    }
    if (polled.hasEnded) {
      openSplits = 0;
      context.sendSourceEventToCoordinator(Events.Signal.ENDED);
      return;
    }
    for (byte[] split : polled.finishedSplits) {
      openSplits--;
      unnoted.add(new Split(split, true));
      context.sendSourceEventToCoordinator(new Events.Finished(split));
    }
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return available;
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    if (event == Events.Signal.NOTED) {
      unnoted.remove();
    } else {
      reader.run(Native::onIdle);
      isIdle = true;
      available.complete(null);
    }
  }

  @Override
  public void notifyNoMoreSplits() {
    reader.run(Native::onIdle);
    openSplits = 0;
    isFinished = true;
    available.complete(null);
  }

  @Override
  public List<Split> snapshotState(long checkpoint) {
    List<Split> splits = new ArrayList<>(unnoted);
    for (byte[] split : reader.call(task -> Native.saveReader(task, checkpoint))) {
      splits.add(new Split(split, false));
    }
    return splits;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    reader.run(task -> Native.completeReader(task, checkpoint));
  }

  @Override
  public void close() {
    if (reader != null) {
      reader.close();
    }
  }
}
