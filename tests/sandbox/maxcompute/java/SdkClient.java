import com.aliyun.odps.Column;
import com.aliyun.odps.Odps;
import com.aliyun.odps.PartitionSpec;
import com.aliyun.odps.account.Account;
import com.aliyun.odps.account.AliyunAccount;
import com.aliyun.odps.account.StsAccount;
import com.aliyun.odps.data.Binary;
import com.aliyun.odps.data.Char;
import com.aliyun.odps.data.Record;
import com.aliyun.odps.data.SimpleJsonValue;
import com.aliyun.odps.data.SimpleStruct;
import com.aliyun.odps.data.Struct;
import com.aliyun.odps.data.Varchar;
import com.aliyun.odps.table.TableIdentifier;
import com.aliyun.odps.table.configuration.CompressionCodec;
import com.aliyun.odps.table.configuration.ReaderOptions;
import com.aliyun.odps.table.configuration.SplitOptions;
import com.aliyun.odps.table.enviroment.Credentials;
import com.aliyun.odps.table.enviroment.EnvironmentSettings;
import com.aliyun.odps.table.optimizer.predicate.Attribute;
import com.aliyun.odps.table.optimizer.predicate.BinaryPredicate;
import com.aliyun.odps.table.optimizer.predicate.CompoundPredicate;
import com.aliyun.odps.table.optimizer.predicate.Constant;
import com.aliyun.odps.table.read.TableReadSessionBuilder;
import com.aliyun.odps.tunnel.TableTunnel;
import com.aliyun.odps.tunnel.io.CompressOption;
import com.aliyun.odps.type.ArrayTypeInfo;
import com.aliyun.odps.type.MapTypeInfo;
import com.aliyun.odps.type.StructTypeInfo;
import com.aliyun.odps.type.TypeInfo;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs requests through the vendor's SDK: a line of JSON in, a line of JSON out. */
public final class SdkClient {
  private static final Gson GSON =
      new GsonBuilder().serializeNulls().serializeSpecialFloatingPointValues().create();

  private final JsonObject request;
  private final Account account;
  private final Odps odps;
  private final String project;
  private final String schema;
  private final String table;
  private final PartitionSpec partition;

  private SdkClient(JsonObject request) {
    this.request = request;
    String token = text("security_token");
    account =
        token == null
            ? new AliyunAccount(text("access_id"), text("access_key"), text("region"))
            : new StsAccount(text("access_id"), text("access_key"), token);
    project = text("project");
    schema = text("schema");
    table = text("table");
    partition = text("partition") == null ? null : new PartitionSpec(text("partition"));
    odps = new Odps(account);
    odps.setEndpoint(text("endpoint"));
    odps.setDefaultProject(project);
  }

  /** Answers each line with a result or an error. */
  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      Object answer;
      try {
        answer = Map.of("result", new SdkClient(GSON.fromJson(line, JsonObject.class)).run());
      } catch (Exception error) {
        error.printStackTrace();
        answer = Map.of("error", error + " caused by " + error.getCause());
      }
      System.out.println(GSON.toJson(answer));
    }
  }

  private Object run() throws Exception {
    return switch (text("action")) {
      case "partitions" -> partitions();
      case "read" -> read();
      case "scan" -> scan();
      case "block" -> upload();
      case "stream" -> stream();
      case "upsert", "update", "delete" -> upsert();
      default -> throw new IllegalArgumentException(text("action"));
    };
  }

  private Object partitions() {
    return odps.tables().get(project, schema, table).getPartitions().stream()
        .map(found -> found.getPartitionSpec().toString(false, false))
        .toList();
  }

  private Object read() throws Exception {
    var session =
        tunnel()
            .buildDownloadSession(project, table)
            .setSchemaName(schema)
            .setPartitionSpec(partition)
            .build();
    var rows = new ArrayList<Object>();
    if (session.getRecordCount() > 0) {
      try (var reader = session.openRecordReader(0, session.getRecordCount(), compression())) {
        for (Record record; (record = reader.read()) != null; ) {
          rows.add(plain(Arrays.asList(record.toArray())));
        }
      }
    }
    return rows;
  }

  /** The first column of each split, of the rows that equal the given one in its columns. */
  private Object scan() throws Exception {
    var settings =
        EnvironmentSettings.newBuilder()
            .withServiceEndpoint(text("endpoint"))
            .withCredentials(Credentials.newBuilder().withAccount(account).build())
            .build();
    var filter = new CompoundPredicate(CompoundPredicate.Operator.AND);
    for (Column column : odps.tables().get(project, schema, table).getSchema().getColumns()) {
      JsonElement wanted = request.getAsJsonObject("equal").get(column.getName());
      if (wanted != null) {
        var constant = Constant.of(typed(wanted, column.getTypeInfo()), column.getTypeInfo());
        filter.addPredicate(BinaryPredicate.equals(Attribute.of(column.getName()), constant));
      }
    }
    var session =
        new TableReadSessionBuilder()
            .identifier(TableIdentifier.of(project, schema == null ? "default" : schema, table))
            .withSettings(settings)
            .withFilterPredicate(filter)
            .withSplitOptions(SplitOptions.newBuilder().SplitByByteSize(10 << 20).build())
            .buildBatchReadSession();
    var options =
        ReaderOptions.newBuilder()
            .withSettings(settings)
            .withCompressionCodec(CompressionCodec.valueOf(text("codec")))
            .build();
    var splits = new ArrayList<Object>();
    for (var split : session.getInputSplitAssigner().getAllSplits()) {
      var values = new ArrayList<Object>();
      try (var reader = session.createArrowReader(split, options)) {
        while (reader.hasNext()) {
          var batch = reader.get();
          for (int row = 0; row < batch.getRowCount(); row++) {
            values.add(batch.getVector(0).getObject(row));
          }
        }
      }
      splits.add(values);
    }
    return splits;
  }

  private Object upload() throws Exception {
    var session =
        partition == null
            ? tunnel().createUploadSession(project, schema, table, false)
            : tunnel().createUploadSession(project, schema, table, partition, false);
    try (var writer = session.openRecordWriter(0, compression())) {
      for (JsonElement row : request.getAsJsonArray("rows")) {
        writer.write(fill(session.newRecord(), row));
      }
    }
    session.commit(new Long[] {0L});
    return true;
  }

  private Object stream() throws Exception {
    var builder = tunnel().buildStreamUploadSession(project, table).setSchemaName(schema);
    var session = builder.setPartitionSpec(partition).build();
    var pack = session.newRecordPack(compression());
    for (JsonElement row : request.getAsJsonArray("rows")) {
      pack.append(fill(session.newRecord(), row));
    }
    pack.flush();
    return true;
  }

  private Object upsert() throws Exception {
    var builder = tunnel().buildUpsertSession(project, table).setSchemaName(schema);
    try (var session = builder.setPartitionSpec(partition).build()) {
      try (var stream = session.buildUpsertStream().setCompressOption(compression()).build()) {
        for (JsonElement row : request.getAsJsonArray("rows")) {
          Record record = fill(session.newRecord(), row);
          switch (text("action")) {
            case "delete" -> stream.delete(record);
            case "update" -> stream.upsert(record, List.copyOf(row.getAsJsonObject().keySet()));
            default -> stream.upsert(record);
          }
        }
      }
      session.commit(false);
    }
    return true;
  }

  private TableTunnel tunnel() {
    var tunnel = new TableTunnel(odps);
    tunnel.getConfig().setQuotaName(text("quota_name"));
    return tunnel;
  }

  private CompressOption compression() {
    var algorithm = CompressOption.CompressAlgorithm.valueOf("ODPS_" + text("compression"));
    return new CompressOption(algorithm, 1, 0);
  }

  private String text(String key) {
    JsonElement value = request.get(key);
    return value == null || value.isJsonNull() ? null : value.getAsString();
  }

  private static Record fill(Record record, JsonElement row) {
    for (Column column : record.getColumns()) {
      JsonElement value = row.getAsJsonObject().get(column.getName());
      if (value != null) {
        record.set(column.getName(), typed(value, column.getTypeInfo()));
      }
    }
    return record;
  }

  private static Object typed(JsonElement value, TypeInfo type) {
    if (value.isJsonNull()) {
      return null;
    }
    if (type instanceof ArrayTypeInfo array) {
      var elements = new ArrayList<Object>();
      value.getAsJsonArray().forEach(item -> elements.add(typed(item, array.getElementTypeInfo())));
      return elements;
    }
    if (type instanceof MapTypeInfo map) {
      var pairs = new LinkedHashMap<Object, Object>();
      for (JsonElement pair : value.getAsJsonArray()) {
        pairs.put(
            typed(pair.getAsJsonArray().get(0), map.getKeyTypeInfo()),
            typed(pair.getAsJsonArray().get(1), map.getValueTypeInfo()));
      }
      return pairs;
    }
    if (type instanceof StructTypeInfo struct) {
      var fields = new ArrayList<Object>();
      for (int index = 0; index < struct.getFieldCount(); index++) {
        JsonElement field = value.getAsJsonObject().get(struct.getFieldNames().get(index));
        fields.add(typed(field, struct.getFieldTypeInfos().get(index)));
      }
      return new SimpleStruct(struct, fields);
    }
    return scalar(value.getAsString(), type);
  }

  private static Object scalar(String text, TypeInfo type) {
    return switch (type.getOdpsType()) {
      case BOOLEAN -> Boolean.valueOf(text);
      case TINYINT -> Byte.valueOf(text);
      case SMALLINT -> Short.valueOf(text);
      case INT -> Integer.valueOf(text);
      case BIGINT -> Long.valueOf(text);
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> new BigDecimal(text);
      case CHAR -> new Char(text);
      case VARCHAR -> new Varchar(text);
      case JSON -> new SimpleJsonValue(text);
      case BINARY -> new Binary(HexFormat.of().parseHex(text));
      case DATE -> LocalDate.parse(text);
      case DATETIME -> LocalDateTime.parse(text).atZone(ZoneOffset.UTC);
      case TIMESTAMP -> ZonedDateTime.parse(text).toInstant();
      case TIMESTAMP_NTZ -> LocalDateTime.parse(text);
      default -> text;
    };
  }

  private static Object plain(Object value) {
    if (value instanceof List<?> list) {
      return list.stream().map(SdkClient::plain).toList();
    }
    if (value instanceof Map<?, ?> map) {
      return plain(
          map.entrySet().stream().map(at -> Arrays.asList(at.getKey(), at.getValue())).toList());
    }
    if (value instanceof Struct struct) {
      return plain(struct.getFieldValues());
    }
    if (value instanceof Binary binary) {
      return HexFormat.of().formatHex(binary.data());
    }
    if (value instanceof byte[] bytes) {
      return new String(bytes, StandardCharsets.UTF_8);
    }
    if (value instanceof ZonedDateTime time) {
      return time.toInstant().toString();
    }
    boolean bare = value == null || value instanceof Boolean || value instanceof Number;
    return bare && !(value instanceof BigDecimal) ? value : value.toString();
  }
}
