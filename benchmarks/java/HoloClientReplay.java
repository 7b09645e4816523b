import com.alibaba.hologres.client.exception.HoloClientException;
import com.alibaba.hologres.client.impl.binlog.ArrayBuffer;
import com.alibaba.hologres.client.impl.binlog.HoloBinlogDecoder;
import com.alibaba.hologres.client.model.Column;
import com.alibaba.hologres.client.model.TableName;
import com.alibaba.hologres.client.model.TableSchema;
import com.alibaba.hologres.client.model.binlog.BinlogRecord;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Date;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.function.Consumer;

/** The binlog decoder of holo-client, on a capture in memory. README.md describes the file. */
public final class HoloClientReplay {
  private static final BigInteger PRIME = BigInteger.valueOf(1_000_000_007);

  private final List<byte[]> messages = new ArrayList<>();
  private final ArrayBuffer<BinlogRecord> records = new ArrayBuffer<>(1024, BinlogRecord[].class);
  private final int passes;
  private final HoloBinlogDecoder decoder;
  private long rows;
  private long checksum;

  private HoloClientReplay(Path capture) throws IOException, HoloClientException {
    for (ByteBuffer file = ByteBuffer.wrap(Files.readAllBytes(capture)); file.hasRemaining(); ) {
      byte[] message = new byte[file.getInt()];
      file.get(message);
      messages.add(message);
    }
    Scanner header = new Scanner(new String(messages.remove(0), StandardCharsets.UTF_8));
    passes = header.skip("binlog").nextInt();
    long version = ByteBuffer.wrap(messages.get(0)).getLong(8);
    TableSchema.Builder table = new TableSchema.Builder("1", Long.toString(version));
    table.setTableName(TableName.valueOf("bench"));
    while (header.hasNext()) {
      table.addColumn(column(header.next(), header.nextInt(), header.nextInt()));
    }
    TableSchema schema = table.build();
    schema.calculateProperties();
    decoder = new HoloBinlogDecoder(schema);
  }

  /** Takes no arguments. */
  public static void main(String[] arguments) throws Exception {
    new HoloClientReplay(Path.of(System.getenv("BENCH_CAPTURE"))).measure();
  }

  private void measure() throws Exception {
    Consumer<BinlogRecord> count = record -> rows++;
    WarmUp.repeat(() -> pass(count));
    rows = 0;
    Stopwatch stopwatch = new Stopwatch();
    for (int i = 0; i < passes; i++) {
      pass(count);
    }
    String figures = stopwatch.read();
    pass(this::addToChecksum);
    System.out.printf(
        "{%s, \"rows\": %d, \"checksum\": %s}%n", figures, rows, Long.toUnsignedString(checksum));
  }

  /** Reuses one buffer, as the client's own reader does. */
  private void pass(Consumer<BinlogRecord> consumer) throws HoloClientException {
    for (byte[] message : messages) {
      records.beginWrite();
      decoder.decode(0, ByteBuffer.wrap(message), records);
      for (records.beginRead(); records.remain() > 0; ) {
        consumer.accept(records.pop());
      }
    }
  }

  private void addToChecksum(BinlogRecord record) {
    for (Object value : record.getValues()) {
      checksum = checksum * 31 + numberOf(value);
    }
  }

  private static long numberOf(Object value) {
    if (value instanceof Boolean flag) {
      return flag ? 1 : 0;
    } else if (value instanceof Double number) {
      return Double.doubleToRawLongBits(number);
    } else if (value instanceof BigDecimal number) {
      return number.unscaledValue().longValue();
    } else if (value instanceof Date date) {
      return date.toLocalDate().toEpochDay();
    } else if (value instanceof Timestamp instant) {
      return instant.getTime();
    } else if (value instanceof String text) {
      return new BigInteger(1, text.getBytes(StandardCharsets.UTF_8)).mod(PRIME).longValue();
    }
    return value == null ? -1 : ((Number) value).longValue();
  }

  private static Column column(String name, int oid, int modifier) {
    Column column = new Column();
    column.setName(name);
    column.setPrimaryKey(name.equals("id"));
    column.setScale(oid == 1700 ? (modifier - 4) & 0xffff : 0);
    return switch (oid) {
      case 16 -> typed(column, Types.BIT, "bool");
      case 20 -> typed(column, Types.BIGINT, "int8");
      case 23 -> typed(column, Types.INTEGER, "int4");
      case 25 -> typed(column, Types.VARCHAR, "text");
      case 701 -> typed(column, Types.DOUBLE, "float8");
      case 1082 -> typed(column, Types.DATE, "date");
      case 1184 -> typed(column, Types.TIMESTAMP, "timestamptz");
      case 1700 -> typed(column, Types.NUMERIC, "numeric");
      default -> throw new IllegalArgumentException("a column of the type " + oid);
    };
  }

  private static Column typed(Column column, int type, String name) {
    column.setType(type);
    column.setTypeName(name);
    return column;
  }
}
