package tailrace.flink.bridge;

/** An array of Arrow's C data interface, on the heap. The native library reads its fields. */
public final class Layout {
  final int length;
  final int nullCount;
  final byte[][] buffers;
  final Layout[] children;

  Layout(int length, int nullCount, byte[][] buffers, Layout... children) {
    this.length = length;
    this.nullCount = nullCount;
    this.buffers = buffers;
    this.children = children;
  }
}
