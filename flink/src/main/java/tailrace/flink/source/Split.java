package tailrace.flink.source;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.flink.api.connector.source.SourceSplit;

/** The engine's bytes: an assignment on its way to a reader, or a split in a reader's state. */
public final class Split implements SourceSplit {
  /** A reader's splits give their rows together, so to Flink's watermarks they are one. */
  static final String ID = "all";

  final byte[] bytes;
  /** True if its rows are all read, and the enumerator may not know that. */
  final boolean isFinished;

  Split(byte[] bytes, boolean isFinished) {
    this.bytes = bytes;
    this.isFinished = isFinished;
  }

  static Split fromBytes(byte[] stored) {
    return new Split(Arrays.copyOfRange(stored, 1, stored.length), stored[0] != 0);
  }

  byte[] toBytes() {
    byte mark = (byte) (isFinished ? 1 : 0);
    return ByteBuffer.allocate(1 + bytes.length).put(mark).put(bytes).array();
  }

  @Override
  public String splitId() {
    return ID;
  }
}
