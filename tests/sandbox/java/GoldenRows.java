import com.alibaba.blink.dataformat.BinaryArray;
import com.alibaba.blink.dataformat.BinaryArrayWriter;
import com.alibaba.blink.dataformat.BinaryRow;
import com.alibaba.blink.dataformat.BinaryRowWriter;
import com.alibaba.blink.dataformat.BinaryWriter;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.Scanner;

/**
 * Writes binlog rows with the vendor's row writer, and needs no server.
 *
 * <p>Each line of input is a row: a type, a value, a type, a value and so on, separated by tabs.
 * Each line of output is that row in hexadecimal, then whether the vendor's reader would skip it if
 * its header byte were 0x80.
 */
public final class GoldenRows {
  private static final LocalDateTime EPOCH = LocalDateTime.of(1970, 1, 1, 0, 0);

  private GoldenRows() {}

  /** Takes no arguments. */
  public static void main(String[] arguments) {
    Scanner input = new Scanner(System.in).useDelimiter("\n");
    while (input.hasNext()) {
      String[] fields = input.next().split("\t", -1);
      BinaryRow row = new BinaryRow(fields.length / 2);
      BinaryRowWriter writer = new BinaryRowWriter(row);
      for (int i = 0; i < fields.length / 2; i++) {
        if (fields[2 * i + 1].equals(Values.NULL)) {
          writer.setNullAt(i);
        } else {
          write(writer, i, fields[2 * i], fields[2 * i + 1]);
        }
      }
      writer.complete();
      String bytes = HexFormat.of().formatHex(row.serializeToBytes());
      boolean skippedBefore = row.empty();
      row.setHeader((byte) 0x80);
      System.out.println(bytes + "\t" + (row.empty() && !skippedBefore));
    }
  }

  private static void write(BinaryWriter writer, int at, String type, String text) {
    switch (type) {
      case "bool" -> writer.writeBoolean(at, Boolean.parseBoolean(text));
      case "int2" -> writer.writeShort(at, Short.parseShort(text));
      case "int4" -> writer.writeInt(at, Integer.parseInt(text));
      case "int8" -> writer.writeLong(at, Long.parseLong(text));
      case "float4" -> writer.writeFloat(at, Float.parseFloat(text));
      case "float8" -> writer.writeDouble(at, Double.parseDouble(text));
      case "numeric" -> writer.writeByteArray(at, decimal(new BigDecimal(text)));
      case "date" -> writer.writeInt(at, (int) LocalDate.parse(text).toEpochDay());
      case "time" -> writer.writeLong(at, LocalTime.parse(text).toNanoOfDay() / 1000);
      case "timetz" -> writer.writeByteArray(at, timeWithZone(OffsetTime.parse(text)));
      case "timestamp" -> writer.writeLong(at, microseconds(LocalDateTime.parse(text)));
      case "timestamptz" ->
          writer.writeLong(at, OffsetDateTime.parse(text).toInstant().toEpochMilli());
      case "bytea", "roaringbitmap" -> writer.writeByteArray(at, (byte[]) Values.parse(type, text));
      case "_bool" -> writer.writeBinaryArray(at, array(type, text, 1));
      case "_int4", "_float4" -> writer.writeBinaryArray(at, array(type, text, 4));
      case "_int8", "_float8", "_text", "_varchar" ->
          writer.writeBinaryArray(at, array(type, text, 8));
      default -> writer.writeString(at, text);
    }
  }

  private static BinaryArray array(String type, String text, int width) {
    List<Object> elements = Values.elements(type, text);
    BinaryArray array = new BinaryArray();
    BinaryArrayWriter writer = new BinaryArrayWriter(array, elements.size(), width);
    for (int i = 0; i < elements.size(); i++) {
      if (elements.get(i) != null) {
        write(writer, i, type.substring(1), elements.get(i).toString());
      } else if (width == 1) {
        writer.setNullBoolean(i);
      } else if (width == 4) {
        writer.setNullInt(i);
      } else {
        writer.setNullLong(i);
      }
    }
    writer.complete();
    return array;
  }

  private static long microseconds(LocalDateTime time) {
    return ChronoUnit.SECONDS.between(EPOCH, time.withNano(0)) * 1_000_000 + time.getNano() / 1000;
  }

  private static byte[] decimal(BigDecimal value) {
    return littleEndian()
        .putLong(value.unscaledValue().longValue())
        .putLong(value.unscaledValue().shiftRight(64).longValue())
        .array();
  }

  private static byte[] timeWithZone(OffsetTime time) {
    return littleEndian()
        .putLong(time.toLocalTime().toNanoOfDay() / 1000)
        .putInt(-time.getOffset().getTotalSeconds())
        .array();
  }

  private static ByteBuffer littleEndian() {
    return ByteBuffer.allocate(16).order(ByteOrder.LITTLE_ENDIAN);
  }
}
