package tailrace.flink.hologres;

import java.io.IOException;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.RichSinkFunction;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.table.data.RowData;
import tailrace.flink.bridge.TableSpec;
import tailrace.flink.sink.Delivery;

/** What addSink takes. The contexts that Flink gives it are its operator's own. */
public final class HologresSinkFunction extends RichSinkFunction<RowData>
    implements CheckpointedFunction, CheckpointListener {
  private static final long serialVersionUID = 1;

  private final TableSpec spec;
  private final int[] positions;
  private transient Delivery delivery;

  /** Checks the options, and opens no connection. */
  public HologresSinkFunction(
      HologresConnectionParam param, AbstractHologresWriter<RowData> writer) {
    spec = writer.toSpec(param);
    positions = writer.positions;
  }

  @Override
  public void initializeState(FunctionInitializationContext state) throws IOException {
    delivery = new Delivery(spec, positions, (StreamingRuntimeContext) getRuntimeContext());
    delivery.start((StateInitializationContext) state);
  }

  @Override
  public void invoke(RowData row, Context context) throws IOException {
    delivery.write(row);
  }

  @Override
  public void snapshotState(FunctionSnapshotContext state) throws Exception {
    delivery.snapshot((StateSnapshotContext) state);
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws IOException {
    delivery.release(checkpoint);
  }

  @Override
  public void finish() throws IOException {
    delivery.finish();
  }

  @Override
  public void close() throws IOException {
    if (delivery != null) {
      delivery.close();
    }
  }
}
