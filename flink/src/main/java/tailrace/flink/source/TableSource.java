package tailrace.flink.source;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import tailrace.flink.bridge.TableSpec;

/** Any of the engine's sources as one of Flink's. */
public class TableSource implements Source<RowData, Split, byte[]>, ResultTypeQueryable<RowData> {
  private static final long serialVersionUID = 1;

  private final TableSpec spec;
  private final boolean bounded;

  /** Checks the options, and opens no connection. */
  public TableSource(TableSpec spec) {
    spec.checkQuery();
    this.spec = spec;
    this.bounded = spec.inspectSource().bounded;
  }

  protected final boolean isBounded() {
    return bounded;
  }

  @Override
  public Boundedness getBoundedness() {
    return bounded ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public TypeInformation<RowData> getProducedType() {
    return InternalTypeInfo.of(spec.rowType());
  }

  @Override
  public SourceReader<RowData, Split> createReader(SourceReaderContext context) {
    return new Reader(spec, context);
  }

  @Override
  public SplitEnumerator<Split, byte[]> createEnumerator(SplitEnumeratorContext<Split> context) {
    return new Enumerator(spec, bounded, context, null);
  }

  @Override
  public SplitEnumerator<Split, byte[]> restoreEnumerator(
      SplitEnumeratorContext<Split> context, byte[] saved) {
    return new Enumerator(spec, bounded, context, saved);
  }

  @Override
  public SimpleVersionedSerializer<Split> getSplitSerializer() {
    return new BytesSerializer<>(Split::toBytes, Split::fromBytes);
  }

  @Override
  public SimpleVersionedSerializer<byte[]> getEnumeratorCheckpointSerializer() {
    return new BytesSerializer<>(bytes -> bytes, bytes -> bytes);
  }
}
