package tailrace.flink.bridge;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import tailrace.flink.TailraceException;

/** Gathers Flink's values of one type in Arrow's layout. */
abstract class ColumnBuilder {
  private final Buffer validity = new Buffer();
  private int nullCount;
  int length;

  static ColumnBuilder ofRows(LogicalType type, int[] positions) {
    return new Structs(type.getChildren(), positions);
  }

  private static ColumnBuilder of(LogicalType type) {
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return new Booleans();
      case TINYINT:
        return new Fixed(Byte.BYTES, (out, value) -> out.put((Byte) value));
      case SMALLINT:
        return new Fixed(Short.BYTES, (out, value) -> out.putShort((Short) value));
      case INTEGER:
      case DATE:
      case TIME_WITHOUT_TIME_ZONE:
        return new Fixed(Integer.BYTES, (out, value) -> out.putInt((Integer) value));
      case BIGINT:
        return new Fixed(Long.BYTES, (out, value) -> out.putLong((Long) value));
      case FLOAT:
        return new Fixed(Float.BYTES, (out, value) -> out.putFloat((Float) value));
      case DOUBLE:
        return new Fixed(Double.BYTES, (out, value) -> out.putDouble((Double) value));
      case DECIMAL:
        int scale = LogicalTypeChecks.getScale(type);
        return new Fixed(16, (out, value) -> putDecimal(out, (DecimalData) value, scale));
      case TIMESTAMP_WITHOUT_TIME_ZONE:
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        TimestampUnit unit = TimestampUnit.of(type);
        return new Fixed(8, (out, value) -> out.putLong(unit.toTicks((TimestampData) value)));
      case CHAR:
      case VARCHAR:
        return new Binaries(value -> ((StringData) value).toBytes());
      case VARBINARY:
        return new Binaries(value -> (byte[]) value);
      case BINARY:
        int width = LogicalTypeChecks.getLength(type);
        return new Fixed(width, (out, value) -> putExactly(out, (byte[]) value, width));
      case ARRAY:
      case MAP:
        return new Lists(type.getChildren());
      case ROW:
        return ofRows(type, IntStream.range(0, type.getChildren().size()).toArray());
      default:
        throw new IllegalStateException("The engine has taken the type " + type);
    }
  }

  private static void putDecimal(ByteBuffer out, DecimalData value, int scale) {
    if (value.isCompact() && value.scale() == scale) {
      out.putLong(value.toUnscaledLong()).putLong(value.toUnscaledLong() >> 63);
    } else {
      BigInteger unscaled = value.toBigDecimal().setScale(scale).unscaledValue();
      out.putLong(unscaled.longValue()).putLong(unscaled.shiftRight(64).longValue());
    }
  }

  private static void putExactly(ByteBuffer out, byte[] value, int width) {
    if (value.length != width) {
      throw TailraceException.of(
          TailraceException.Kind.DATA,
          String.format("A BINARY(%d) cannot have %d bytes. Declare BYTES.", width, value.length));
    }
    out.put(value);
  }

  /** Gives about how many bytes the value takes. It may be null. */
  final int append(Object value) {
    validity.putBit(length, value != null);
    nullCount += value == null ? 1 : 0;
    int bytes = put(value);
    length++;
    return bytes;
  }

  abstract int put(Object value);

  /** Gives the values so far, and starts anew. */
  abstract Layout take();

  final Layout takeWith(List<Buffer> buffers, Layout... children) {
    byte[][] all = new byte[1 + buffers.size()][];
    Arrays.setAll(all, i -> (i == 0 ? validity : buffers.get(i - 1)).take());
    Layout layout = new Layout(length, nullCount, all, children);
    length = 0;
    nullCount = 0;
    return layout;
  }

  private static Layout[] takeAll(ColumnBuilder[] columns) {
    return Arrays.stream(columns).map(ColumnBuilder::take).toArray(Layout[]::new);
  }

  private static final class Buffer {
    private ByteBuffer bytes = ByteBuffer.allocate(0);

    /** With room for so many more bytes. */
    ByteBuffer reserve(int more) {
      if (bytes.remaining() < more) {
        int size = Math.max(2 * bytes.capacity(), Math.addExact(bytes.position(), more));
        bytes = ByteBuffer.allocate(size).order(ByteOrder.nativeOrder()).put(bytes.flip());
      }
      return bytes;
    }

    void putBit(int index, boolean isSet) {
      if (index % 8 == 0) {
        reserve(1).put((byte) 0);
      }
      bytes.array()[index / 8] |= (byte) (isSet ? 1 << index % 8 : 0);
    }

    byte[] take() {
      byte[] taken = Arrays.copyOf(bytes.array(), bytes.position());
      bytes.clear();
      return taken;
    }
  }

  private static final class Booleans extends ColumnBuilder {
    private final Buffer values = new Buffer();

    @Override
    int put(Object value) {
      values.putBit(length, Boolean.TRUE.equals(value));
      return 1;
    }

    @Override
    Layout take() {
      return takeWith(List.of(values));
    }
  }

  private static final class Fixed extends ColumnBuilder {
    private final Buffer values = new Buffer();
    private final byte[] zero;
    private final BiConsumer<ByteBuffer, Object> writer;

    Fixed(int width, BiConsumer<ByteBuffer, Object> writer) {
      this.zero = new byte[width];
      this.writer = writer;
    }

    @Override
    int put(Object value) {
      ByteBuffer out = values.reserve(zero.length);
      if (value == null) {
        out.put(zero);
      } else {
        writer.accept(out, value);
      }
      return zero.length;
    }

    @Override
    Layout take() {
      return takeWith(List.of(values));
    }
  }

  /** Each value's offset is written before it, and the end of the last when they are taken. */
  private abstract static class Varying extends ColumnBuilder {
    final Buffer offsets = new Buffer();

    final void putOffset(int offset) {
      offsets.reserve(Integer.BYTES).putInt(offset);
    }
  }

  private static final class Binaries extends Varying {
    private final Buffer data = new Buffer();
    private final Function<Object, byte[]> toBytes;

    Binaries(Function<Object, byte[]> toBytes) {
      this.toBytes = toBytes;
    }

    @Override
    int put(Object value) {
      putOffset(data.bytes.position());
      if (value == null) {
        return Integer.BYTES;
      }
      byte[] bytes = toBytes.apply(value);
      data.reserve(bytes.length).put(bytes);
      return Integer.BYTES + bytes.length;
    }

    @Override
    Layout take() {
      putOffset(data.bytes.position());
      return takeWith(List.of(offsets, data));
    }
  }

  /** Lists, with one part, or maps, with their keys and their values. */
  private static final class Lists extends Varying {
    private final ColumnBuilder[] parts;
    private final ArrayData.ElementGetter[] getters;

    Lists(List<LogicalType> types) {
      parts = types.stream().map(ColumnBuilder::of).toArray(ColumnBuilder[]::new);
      getters = new ArrayData.ElementGetter[parts.length];
      Arrays.setAll(getters, i -> ArrayData.createElementGetter(types.get(i).copy(true)));
    }

    @Override
    int put(Object value) {
      putOffset(parts[0].length);
      if (value instanceof MapData) {
        return putAll(0, ((MapData) value).keyArray()) + putAll(1, ((MapData) value).valueArray());
      }
      return Integer.BYTES + (value == null ? 0 : putAll(0, (ArrayData) value));
    }

    private int putAll(int part, ArrayData elements) {
      int bytes = 0;
      for (int i = 0; i < elements.size(); i++) {
        bytes += parts[part].append(getters[part].getElementOrNull(elements, i));
      }
      return bytes;
    }

    @Override
    Layout take() {
      int count = parts[0].length;
      putOffset(count);
      Layout[] taken = takeAll(parts);
      return takeWith(
          List.of(offsets),
          taken.length == 1 ? taken[0] : new Layout(count, 0, new byte[1][0], taken));
    }
  }

  private static final class Structs extends ColumnBuilder {
    private final ColumnBuilder[] fields;
    private final RowData.FieldGetter[] getters;

    Structs(List<LogicalType> types, int[] positions) {
      fields = types.stream().map(ColumnBuilder::of).toArray(ColumnBuilder[]::new);
      getters = new RowData.FieldGetter[fields.length];
      // A retraction may leave even a NOT NULL column out.
      Arrays.setAll(getters, i -> RowData.createFieldGetter(types.get(i).copy(true), positions[i]));
    }

    @Override
    int put(Object row) {
      int bytes = 0;
      for (int i = 0; i < fields.length; i++) {
        bytes += fields[i].append(row == null ? null : getters[i].getFieldOrNull((RowData) row));
      }
      return bytes;
    }

    @Override
    Layout take() {
      return takeWith(List.of(), takeAll(fields));
    }
  }
}
