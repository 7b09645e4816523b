package tailrace.flink.bridge;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.IntPredicate;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.columnar.ColumnarArrayData;
import org.apache.flink.table.data.columnar.ColumnarMapData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.table.data.columnar.vector.ArrayColumnVector;
import org.apache.flink.table.data.columnar.vector.BooleanColumnVector;
import org.apache.flink.table.data.columnar.vector.ByteColumnVector;
import org.apache.flink.table.data.columnar.vector.BytesColumnVector;
import org.apache.flink.table.data.columnar.vector.ColumnVector;
import org.apache.flink.table.data.columnar.vector.DecimalColumnVector;
import org.apache.flink.table.data.columnar.vector.DoubleColumnVector;
import org.apache.flink.table.data.columnar.vector.FloatColumnVector;
import org.apache.flink.table.data.columnar.vector.IntColumnVector;
import org.apache.flink.table.data.columnar.vector.LongColumnVector;
import org.apache.flink.table.data.columnar.vector.MapColumnVector;
import org.apache.flink.table.data.columnar.vector.RowColumnVector;
import org.apache.flink.table.data.columnar.vector.ShortColumnVector;
import org.apache.flink.table.data.columnar.vector.TimestampColumnVector;
import org.apache.flink.table.data.columnar.vector.VectorizedColumnBatch;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Arrow's columns as Flink's, over which a row is only a position. */
final class Vectors {
  private Vectors() {}

  static VectorizedColumnBatch batchOf(ArrowArray struct, LogicalType type) {
    ColumnVector[] columns = new ColumnVector[type.getChildren().size()];
    Arrays.setAll(columns, i -> of(struct.field(i), type.getChildren().get(i)));
    VectorizedColumnBatch batch = new VectorizedColumnBatch(columns);
    batch.setNumRows(struct.length);
    return batch;
  }

  private static ColumnVector of(ArrowArray array, LogicalType type) {
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return new Booleans(array);
      case TINYINT:
        return new Int8s(array);
      case SMALLINT:
        return new Int16s(array);
      case INTEGER:
      case DATE:
      case TIME_WITHOUT_TIME_ZONE:
        return new Int32s(array);
      case BIGINT:
        return new Int64s(array);
      case FLOAT:
        return new Floats(array);
      case DOUBLE:
        return new Doubles(array);
      case DECIMAL:
        return new Decimals(array);
      case TIMESTAMP_WITHOUT_TIME_ZONE:
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        return new Timestamps(array, TimestampUnit.of(type));
      case CHAR:
      case VARCHAR:
        return new Texts(array);
      case VARBINARY:
        return new Binaries(array);
      case BINARY:
        return new FixedBinaries(array, LogicalTypeChecks.getLength(type));
      case ARRAY:
        return new Lists(array, type);
      case MAP:
        return new Maps(array, type);
      case ROW:
        return new Structs(array, type);
      default:
        throw new IllegalStateException("The engine has taken the type " + type);
    }
  }

  private abstract static class Nullable implements ColumnVector {
    private final IntPredicate validity;

    Nullable(ArrowArray array) {
      validity = array.validity();
    }

    @Override
    public final boolean isNullAt(int row) {
      return validity != null && !validity.test(row);
    }
  }

  private abstract static class Fixed extends Nullable {
    final ByteBuffer values;

    Fixed(ArrowArray array, int width) {
      super(array);
      values = array.values(width);
    }
  }

  private abstract static class Varying extends Nullable {
    final int[] offsets;

    Varying(ArrowArray array) {
      super(array);
      offsets = array.offsets();
    }

    final int start(int row) {
      return offsets[row] - offsets[0];
    }

    final int size(int row) {
      return offsets[row + 1] - offsets[row];
    }
  }

  private static final class Booleans extends Nullable implements BooleanColumnVector {
    private final IntPredicate values;

    Booleans(ArrowArray array) {
      super(array);
      values = array.bits(1);
    }

    @Override
    public boolean getBoolean(int row) {
      return values.test(row);
    }
  }

  private static final class Int8s extends Fixed implements ByteColumnVector {
    Int8s(ArrowArray array) {
      super(array, Byte.BYTES);
    }

    @Override
    public byte getByte(int row) {
      return values.get(row);
    }
  }

  private static final class Int16s extends Fixed implements ShortColumnVector {
    Int16s(ArrowArray array) {
      super(array, Short.BYTES);
    }

    @Override
    public short getShort(int row) {
      return values.getShort(row * Short.BYTES);
    }
  }

  private static final class Int32s extends Fixed implements IntColumnVector {
    Int32s(ArrowArray array) {
      super(array, Integer.BYTES);
    }

    @Override
    public int getInt(int row) {
      return values.getInt(row * Integer.BYTES);
    }
  }

  private static final class Int64s extends Fixed implements LongColumnVector {
    Int64s(ArrowArray array) {
      super(array, Long.BYTES);
    }

    @Override
    public long getLong(int row) {
      return values.getLong(row * Long.BYTES);
    }
  }

  private static final class Floats extends Fixed implements FloatColumnVector {
    Floats(ArrowArray array) {
      super(array, Float.BYTES);
    }

    @Override
    public float getFloat(int row) {
      return values.getFloat(row * Float.BYTES);
    }
  }

  private static final class Doubles extends Fixed implements DoubleColumnVector {
    Doubles(ArrowArray array) {
      super(array, Double.BYTES);
    }

    @Override
    public double getDouble(int row) {
      return values.getDouble(row * Double.BYTES);
    }
  }

  private static final class Decimals extends Fixed implements DecimalColumnVector {
    private static final int WIDTH = 16;

    Decimals(ArrowArray array) {
      super(array, WIDTH);
    }

    @Override
    public DecimalData getDecimal(int row, int precision, int scale) {
      long low = values.getLong(row * WIDTH);
      if (DecimalData.isCompact(precision)) {
        return DecimalData.fromUnscaledLong(low, precision, scale);
      }
      long high = values.getLong(row * WIDTH + Long.BYTES);
      byte[] bytes = ByteBuffer.allocate(WIDTH).putLong(high).putLong(low).array();
      BigDecimal value = new BigDecimal(new BigInteger(bytes), scale);
      return DecimalData.fromBigDecimal(value, precision, scale);
    }
  }

  private static final class Timestamps extends Fixed implements TimestampColumnVector {
    private final TimestampUnit unit;

    Timestamps(ArrowArray array, TimestampUnit unit) {
      super(array, Long.BYTES);
      this.unit = unit;
    }

    @Override
    public TimestampData getTimestamp(int row, int precision) {
      return unit.toTimestamp(values.getLong(row * Long.BYTES));
    }
  }

  private static class Texts extends Varying implements BytesColumnVector {
    private final byte[] data;

    Texts(ArrowArray array) {
      super(array);
      data = array.data(offsets);
    }

    @Override
    public Bytes getBytes(int row) {
      return new Bytes(data, start(row), size(row));
    }
  }

  private static final class Binaries extends Texts {
    Binaries(ArrowArray array) {
      super(array);
    }

    @Override
    public Bytes getBytes(int row) {
      return alone(super.getBytes(row));
    }
  }

  private static final class FixedBinaries extends Fixed implements BytesColumnVector {
    private final int width;

    FixedBinaries(ArrowArray array, int width) {
      super(array, width);
      this.width = width;
    }

    @Override
    public Bytes getBytes(int row) {
      return alone(new Bytes(values.array(), row * width, width));
    }
  }

  /** Flink's ColumnarArrayData.getBinary is right only for a whole Java array. */
  private static BytesColumnVector.Bytes alone(BytesColumnVector.Bytes part) {
    return new BytesColumnVector.Bytes(part.getBytes(), 0, part.len);
  }

  private static final class Lists extends Varying implements ArrayColumnVector {
    private final ColumnVector elements;

    Lists(ArrowArray array, LogicalType type) {
      super(array);
      elements = of(array.elements(offsets), type.getChildren().get(0));
    }

    @Override
    public ArrayData getArray(int row) {
      return new ColumnarArrayData(elements, start(row), size(row));
    }
  }

  private static final class Maps extends Varying implements MapColumnVector {
    private final ColumnVector[] entries;

    Maps(ArrowArray array, LogicalType type) {
      super(array);
      entries = batchOf(array.elements(offsets), type).columns;
    }

    @Override
    public MapData getMap(int row) {
      return new ColumnarMapData(entries[0], entries[1], start(row), size(row));
    }
  }

  private static final class Structs extends Nullable implements RowColumnVector {
    private final VectorizedColumnBatch fields;

    Structs(ArrowArray array, LogicalType type) {
      super(array);
      fields = batchOf(array, type);
    }

    @Override
    public ColumnarRowData getRow(int row) {
      return new ColumnarRowData(fields, row);
    }
  }
}
