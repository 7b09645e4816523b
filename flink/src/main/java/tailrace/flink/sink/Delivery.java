package tailrace.flink.sink;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.state.OperatorStateCheckpointOutputStream;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StatePartitionStreamProvider;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.table.data.RowData;
import tailrace.flink.bridge.Layout;
import tailrace.flink.bridge.Native;
import tailrace.flink.bridge.NativeTask;
import tailrace.flink.bridge.RowsBuilder;
import tailrace.flink.bridge.TableSpec;

/**
 * One subtask of a sink, whichever of Flink's interfaces it stands behind. With checkpoints, the
 * writer's records go into each as raw state, which is streamed and need not fit in memory.
 */
public final class Delivery implements Closeable {
  private static final int BATCH_BYTES = 1 << 20;
  private static final long TICK_MILLIS = 100;

  private final StreamingRuntimeContext runtime;
  private final boolean takesCheckpoints;
  private final boolean hasFinalCheckpoint;
  private final RowsBuilder rows;
  private final ByteArrayOutputStream kinds = new ByteArrayOutputStream();
  private final Journal journal;
  private final NativeTask writer;

  /** Checks the table. The positions say where a row has each of the spec's columns. */
  public Delivery(TableSpec spec, int[] positions, StreamingRuntimeContext runtime) {
    this.runtime = runtime;
    Configuration job = runtime.getJobConfiguration();
    takesCheckpoints = takesCheckpoints(runtime);
    hasFinalCheckpoint =
        takesCheckpoints
            && !says(job, "execution.checkpointing.checkpoints-after-tasks-finish.enabled", "false")
            && !says(job, "execution.checkpointing.checkpoints-after-tasks-finish", "false");
    rows = new RowsBuilder(spec.rowType(), positions);
    journal = new Journal(Path.of(runtime.getTaskManagerRuntimeInfo().getTmpDirectories()[0]));
    boolean allowsDuplicates = says(job, "execution.checkpointing.mode", "AT_LEAST_ONCE");
    byte[] json =
        spec.checkpointed(takesCheckpoints, allowsDuplicates)
            .sharedAmong(runtime.getTaskInfo().getNumberOfParallelSubtasks())
            .inTask(runtime.getMetricGroup())
            .toJson();
    writer = NativeTask.open(task -> Native.openWriter(task, json));
  }

  /** Flink 2 has moved the answer from the task to the job's configuration. */
  private static boolean takesCheckpoints(StreamingRuntimeContext runtime) {
    try {
      return (Boolean)
          CheckpointingOptions.class
              .getMethod("isCheckpointingEnabled", Configuration.class)
              .invoke(null, runtime.getJobConfiguration());
    } catch (ReflectiveOperationException e) {
      return runtime.isCheckpointingEnabled();
    }
  }

  /** By its key, as the classes that declare Flink's options differ between releases. */
  private static boolean says(Configuration job, String key, String value) {
    return job.getString(key, "").equalsIgnoreCase(value);
  }

  /**
   * What the last run may have left unwritten waits for the first barrier. None comes if a source
   * refuses the savepoint, whose rows would then replace newer ones.
   */
  public void start(StateInitializationContext state) throws IOException {
    for (StatePartitionStreamProvider partition : state.getRawOperatorStateInputs()) {
      journal.load(partition.getStream());
    }
    if (!takesCheckpoints) {
      release(Journal.RESTORED);
    }
    runtime
        .getProcessingTimeService()
        .scheduleWithFixedDelay(time -> tick(), TICK_MILLIS, TICK_MILLIS);
  }

  /** Takes one change. */
  public void write(RowData row) throws IOException {
    rows.add(row);
    kinds.write(row.getRowKind().toByteValue());
    if (rows.byteSize() >= BATCH_BYTES) {
      handOver();
    }
  }

  private void tick() throws IOException {
    handOver();
    writer.run(Native::flush);
    writer.report(runtime.getMetricGroup());
  }

  private void handOver() throws IOException {
    if (rows.size() > 0) {
      Layout layout = rows.take();
      journal.add(writer.call(task -> Native.write(task, layout, kinds.toByteArray())));
      kinds.reset();
    }
  }

  /** At a barrier. */
  public void snapshot(StateSnapshotContext state) throws Exception {
    prepare(false);
    byte[] unfinished = writer.call(Native::unfinished);
    if (!journal.isEmpty() || unfinished.length > 0) {
      OperatorStateCheckpointOutputStream out = state.getRawOperatorStateOutput();
      out.startNewPartition();
      journal.store(state.getCheckpointId(), unfinished, out);
    }
    if (!takesCheckpoints) {
      release(Journal.NEXT); // It is a savepoint, of whose completion no word comes.
    }
  }

  /** Writes the rows before a checkpoint that is complete. */
  public void release(long checkpoint) throws IOException {
    journal.release(checkpoint, this::deliver);
    writer.run(Native::settle);
  }

  /** At the end of the rows. */
  public void finish() throws IOException {
    prepare(true);
    if (!hasFinalCheckpoint) {
      release(Journal.NEXT);
    }
  }

  private void prepare(boolean isLast) throws IOException {
    release(Journal.RESTORED);
    handOver();
    journal.add(writer.call(task -> Native.prepare(task, isLast)));
  }

  private void deliver(byte[] record) {
    writer.run(task -> Native.deliver(task, record));
  }

  @Override
  public void close() throws IOException {
    writer.close();
    journal.close();
  }
}
