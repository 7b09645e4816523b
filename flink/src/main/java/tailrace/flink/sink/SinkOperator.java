package tailrace.flink.sink;

import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import tailrace.flink.bridge.TableSpec;

/** A Delivery as an operator, since Flink's own sink interface has no raw state. */
public final class SinkOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<RowData, Void> {
  private static final long serialVersionUID = 1;

  private final TableSpec spec;
  private final int[] positions;
  private transient Delivery delivery;

  public SinkOperator(TableSpec spec, int[] positions) {
    this.spec = spec;
    this.positions = positions;
  }

  @Override
  public void initializeState(StateInitializationContext state) throws Exception {
    delivery = new Delivery(spec, positions, getRuntimeContext());
    delivery.start(state);
  }

  @Override
  public void processElement(StreamRecord<RowData> element) throws Exception {
    delivery.write(element.getValue());
  }

  @Override
  public void snapshotState(StateSnapshotContext state) throws Exception {
    delivery.snapshot(state);
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    delivery.release(checkpoint);
  }

  @Override
  public void finish() throws Exception {
    delivery.finish();
  }

  @Override
  public void close() throws Exception {
    if (delivery != null) {
      delivery.close();
    }
    super.close();
  }
}
