package tailrace.flink.bridge;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.IntPredicate;

/**
 * A range of an array of Arrow's C data interface, which is valid only while the engine lends it.
 * All that it returns is a copy on the heap, so no row can outlive its memory.
 */
final class ArrowArray {
  // The positions of the structure's fields.
  private static final int LENGTH = 0;
  private static final int NULL_COUNT = 8;
  private static final int OFFSET = 16;
  private static final int BUFFERS = 40;
  private static final int CHILDREN = 48;

  private final ByteBuffer fields;
  private final long first;
  final int length;

  ArrowArray(long address) {
    this(address, 0, (int) longAt(address + LENGTH));
  }

  private ArrowArray(long address, long first, int length) {
    this.fields = view(address, CHILDREN + Long.BYTES);
    this.first = fields.getLong(OFFSET) + first;
    this.length = length;
  }

  /** The same rows of a struct's field. */
  ArrowArray field(int index) {
    return child(index, first, length);
  }

  /** The elements of lists with these offsets. */
  ArrowArray elements(int[] offsets) {
    return child(0, offsets[0], offsets[length] - offsets[0]);
  }

  /** Null if no value is NULL. */
  IntPredicate validity() {
    return fields.getLong(NULL_COUNT) == 0 || buffer(0) == 0 ? null : bits(0);
  }

  IntPredicate bits(int buffer) {
    int shift = (int) (first % 8);
    byte[] bytes = copy(buffer, first / 8, (shift + length + 7) / 8);
    return row -> (bytes[(shift + row) >> 3] >> ((shift + row) & 7) & 1) != 0;
  }

  /** Values of a fixed width. */
  ByteBuffer values(int width) {
    return ByteBuffer.wrap(copy(1, first * width, Math.multiplyExact(length, width)))
        .order(ByteOrder.nativeOrder());
  }

  int[] offsets() {
    int[] offsets = new int[length + 1];
    if (length > 0) {
      view(buffer(1) + first * Integer.BYTES, offsets.length * Integer.BYTES)
          .asIntBuffer()
          .get(offsets);
    }
    return offsets;
  }

  /** The bytes of texts with these offsets. */
  byte[] data(int[] offsets) {
    return copy(2, offsets[0], offsets[length] - offsets[0]);
  }

  private ArrowArray child(int index, long from, int count) {
    return new ArrowArray(longAt(fields.getLong(CHILDREN) + index * Long.BYTES), from, count);
  }

  private long buffer(int index) {
    return longAt(fields.getLong(BUFFERS) + index * Long.BYTES);
  }

  private byte[] copy(int buffer, long start, int size) {
    byte[] bytes = new byte[size];
    if (length > 0 && size > 0) {
      view(buffer(buffer) + start, size).get(bytes);
    }
    return bytes;
  }

  private static long longAt(long address) {
    return view(address, Long.BYTES).getLong(0);
  }

  private static ByteBuffer view(long address, int size) {
    return Native.view(address, size).order(ByteOrder.nativeOrder());
  }
}
