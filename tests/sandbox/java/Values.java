import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.sql.Date;
import java.sql.SQLException;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Converts between Java objects and the text in which the Python tests state a value. */
final class Values {
  static final String NULL = "NULL";

  private Values() {}

  /** Takes a type's name from the catalogue, where that of an array starts with an underscore. */
  static Object parse(String type, String text) {
    if (text.equals(NULL)) {
      return null;
    }
    return switch (type) {
      case "bool" -> Boolean.valueOf(text);
      case "int2" -> Short.valueOf(text);
      case "int4" -> Integer.valueOf(text);
      case "int8", "oid" -> Long.valueOf(text);
      case "float4" -> Float.valueOf(text);
      case "float8" -> Double.valueOf(text);
      case "numeric" -> new BigDecimal(text);
      case "date" -> Date.valueOf(text);
      case "time", "timetz" -> Time.valueOf(LocalTime.parse(text));
      case "timestamp", "timestamptz" -> Timestamp.valueOf(text);
      case "bytea", "roaringbitmap" -> HexFormat.of().parseHex(text.substring(2));
      case "_bool" -> elements(type, text).toArray(Boolean[]::new);
      case "_int4" -> elements(type, text).toArray(Integer[]::new);
      case "_int8" -> elements(type, text).toArray(Long[]::new);
      case "_float4" -> elements(type, text).toArray(Float[]::new);
      case "_float8" -> elements(type, text).toArray(Double[]::new);
      case "_text", "_varchar" -> elements(type, text).toArray(String[]::new);
      default -> text;
    };
  }

  /** The elements of an array, of which only the empty string may be in quotes. */
  static List<Object> elements(String arrayType, String text) {
    List<Object> elements = new ArrayList<>();
    if (!text.equals("{}")) {
      for (String item : text.substring(1, text.length() - 1).split(",")) {
        elements.add(parse(arrayType.substring(1), item.equals("\"\"") ? "" : item));
      }
    }
    return elements;
  }

  static String format(Object value) throws SQLException {
    if (value == null) {
      return NULL;
    } else if (value instanceof byte[] bytes) {
      return "\\x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof java.sql.Array array) {
      return format(array.getArray());
    } else if (!value.getClass().isArray()) {
      return value.toString();
    }
    List<String> items = new ArrayList<>();
    for (int i = 0; i < Array.getLength(value); i++) {
      String item = format(Array.get(value, i));
      items.add(item.isEmpty() ? "\"\"" : item);
    }
    return "{" + String.join(",", items) + "}";
  }
}
