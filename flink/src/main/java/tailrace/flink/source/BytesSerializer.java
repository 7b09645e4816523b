package tailrace.flink.source;

import java.util.function.Function;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import tailrace.flink.bridge.StoredFormat;

/** For what is little more than the engine's own bytes. */
final class BytesSerializer<T> implements SimpleVersionedSerializer<T> {
  private final Function<T, byte[]> toBytes;
  private final Function<byte[], T> fromBytes;

  BytesSerializer(Function<T, byte[]> toBytes, Function<byte[], T> fromBytes) {
    this.toBytes = toBytes;
    this.fromBytes = fromBytes;
  }

  @Override
  public int getVersion() {
    return StoredFormat.VERSION;
  }

  @Override
  public byte[] serialize(T value) {
    return toBytes.apply(value);
  }

  @Override
  public T deserialize(int version, byte[] bytes) {
    StoredFormat.check(version);
    return fromBytes.apply(bytes);
  }
}
