import com.alibaba.hologres.client.BinlogPartitionGroupReader;
import com.alibaba.hologres.client.BinlogShardGroupReader;
import com.alibaba.hologres.client.CheckAndPut;
import com.alibaba.hologres.client.Command;
import com.alibaba.hologres.client.Exporter;
import com.alibaba.hologres.client.Get;
import com.alibaba.hologres.client.HoloClient;
import com.alibaba.hologres.client.HoloConfig;
import com.alibaba.hologres.client.Put;
import com.alibaba.hologres.client.Scan;
import com.alibaba.hologres.client.Subscribe;
import com.alibaba.hologres.client.copy.CopyMode;
import com.alibaba.hologres.client.copy.CopyUtil;
import com.alibaba.hologres.client.copy.in.CopyInOutputStream;
import com.alibaba.hologres.client.copy.in.RecordBinaryOutputStream;
import com.alibaba.hologres.client.copy.in.RecordOutputStream;
import com.alibaba.hologres.client.copy.in.RecordTextOutputStream;
import com.alibaba.hologres.client.copy.out.CopyOutInputStream;
import com.alibaba.hologres.client.copy.out.arrow.ArrowReader;
import com.alibaba.hologres.client.copy.out.arrow.ArrowVectorAccessorUtil;
import com.alibaba.hologres.client.impl.binlog.BinlogEventType;
import com.alibaba.hologres.client.impl.binlog.BinlogOffset;
import com.alibaba.hologres.client.impl.util.ShardUtil;
import com.alibaba.hologres.client.model.OnConflictAction;
import com.alibaba.hologres.client.model.Record;
import com.alibaba.hologres.client.model.RecordScanner;
import com.alibaba.hologres.client.model.TableSchema;
import com.alibaba.hologres.client.model.binlog.BinlogPartitionSubscribeMode;
import com.alibaba.hologres.client.model.binlog.BinlogRecord;
import com.alibaba.hologres.client.model.checkandput.CheckAndPutCondition;
import com.alibaba.hologres.client.model.checkandput.CheckAndPutRecord;
import com.alibaba.hologres.client.model.checkandput.CheckCompareOp;
import com.alibaba.hologres.org.postgresql.PGConnection;
import com.alibaba.hologres.org.postgresql.core.BaseConnection;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.Set;
import java.util.concurrent.Callable;

/**
 * Lets the Python tests drive the vendor's client.
 *
 * <p>Each line of input is a request: a verb, a table and arguments, separated by tabs. The answer
 * is any number of lines, and then an empty one.
 */
public final class VendorClient {
  private final HoloClient client;
  private final TableSchema schema;

  private VendorClient(HoloClient client, String table) throws Exception {
    this.client = client;
    this.schema = client.getTableSchema(table, true);
  }

  /** Connects as the PG* variables say. Each argument is fixed, direct, dynamic or retry. */
  public static void main(String[] arguments) throws Exception {
    try (HoloClient client = new HoloClient(configure(Set.of(arguments)))) {
      Scanner input = new Scanner(System.in).useDelimiter("\n");
      while (input.hasNext()) {
        List<String> words = List.of(input.next().split("\t", -1));
        new VendorClient(client, words.get(1)).run(words.get(0), words.subList(2, words.size()));
        System.out.println();
      }
    }
  }

  private static HoloConfig configure(Set<String> modes) {
    HoloConfig config = new HoloConfig();
    String port = System.getenv("PGPORT");
    config.setJdbcUrl("jdbc:postgresql://127.0.0.1:" + port + "/" + System.getenv("PGDATABASE"));
    config.setUsername(System.getenv("PGUSER"));
    config.setPassword(System.getenv("PGPASSWORD"));
    config.setUseFixedFe(modes.contains("fixed"));
    config.setEnableDirectConnection(modes.contains("direct"));
    config.setBinlogPartitionSubscribeMode(
        modes.contains("dynamic")
            ? BinlogPartitionSubscribeMode.DYNAMIC
            : BinlogPartitionSubscribeMode.STATIC);
    config.setOnConflictAction(OnConflictAction.INSERT_OR_UPDATE);
    config.setEnableDefaultForNotNullColumn(false);
    config.setDynamicPartition(true);
    config.setBinlogHeartBeatIntervalMs(100);
    config.setRetryCount(modes.contains("retry") ? 3 : 1);
    config.setRetrySleepInitMs(1);
    config.setRetrySleepStepMs(1);
    return config;
  }

  private void run(String verb, List<String> arguments) throws Exception {
    switch (verb) {
      case "put" -> write(new Put(record(arguments)));
      case "delete" -> delete(record(arguments));
      case "put_if_greater" -> writeIfGreater(record(arguments), Put.MutationType.INSERT);
      case "delete_if_greater" -> writeIfGreater(record(arguments), Put.MutationType.DELETE);
      case "copy" -> client.sql(connection -> copyIn(connection, arguments)).get();
      case "get" -> print(client.get(new Get(record(arguments), true)).get());
      case "scan" -> scan(record(arguments).getObject(0));
      case "arrow", "arrow_lz4" -> exportArrow(verb.equals("arrow_lz4"));
      case "csv" -> exportCsv();
      case "shard" -> printShard(record(arguments));
      case "binlog" -> follow(fromTheStart().build(), arguments.get(0));
      case "resume" -> follow(after(Long.parseLong(arguments.get(1))), arguments.get(0));
      case "logical" -> follow(logical(arguments.get(1), arguments.get(2)), arguments.get(0));
      case "partitions" -> followPartitions(arguments.get(0), arguments.get(1));
      default -> throw new IllegalArgumentException(verb);
    }
  }

  private void write(Put put) throws Exception {
    client.put(put);
    client.flush();
  }

  private void delete(Record key) throws Exception {
    key.setType(Put.MutationType.DELETE);
    write(new Put(key));
  }

  /** Writes only if the last column exceeds the stored one, where NULL counts as 0. */
  private void writeIfGreater(Record row, Put.MutationType type) throws Exception {
    row.setType(type);
    var column = schema.getColumn(row.getSize() - 1);
    var condition = new CheckAndPutCondition(column, CheckCompareOp.GREATER, null, "0");
    client.checkAndPut(new CheckAndPut(new CheckAndPutRecord(row, condition)));
    client.flush();
  }

  /** The arguments are a CopyMode, binary or csv, and then the values of a row. */
  private Void copyIn(Connection connection, List<String> arguments) throws SQLException {
    CopyMode mode = CopyMode.valueOf(arguments.get(0));
    boolean binary = arguments.get(1).equals("binary");
    Record row = record(arguments.subList(2, arguments.size()));
    String sql = CopyUtil.buildCopyInSql(row, binary, OnConflictAction.INSERT_OR_UPDATE, mode);
    BaseConnection driver = connection.unwrap(BaseConnection.class);
    var bytes = new CopyInOutputStream(driver.getCopyAPI().copyIn(sql));
    try (RecordOutputStream rows =
        binary
            ? new RecordBinaryOutputStream(bytes, schema, driver, 1 << 20)
            : new RecordTextOutputStream(bytes, schema, driver, 1 << 20)) {
      rows.putRecord(row);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return null;
  }

  private void scan(Object prefix) throws Exception {
    String column = schema.getColumn(0).getName();
    Scan scan = Scan.newBuilder(schema).addEqualFilter(column, prefix).build();
    try (RecordScanner scanner = client.scan(scan)) {
      while (scanner.next()) {
        print(scanner.getRecord());
      }
    }
  }

  private void exportArrow(boolean compressed) throws Exception {
    for (int shard = 0; shard < Command.getShardCount(client, schema); shard++) {
      String sql = CopyUtil.buildCopyOutSql(schema, List.of(shard), true, compressed, "");
      client.sql(connection -> copy(connection.unwrap(PGConnection.class), sql, compressed)).get();
    }
  }

  private Void copy(PGConnection connection, String sql, boolean compressed) throws SQLException {
    CopyOutInputStream input = new CopyOutInputStream(connection.getCopyAPI().copyOut(sql));
    try (ArrowReader reader = new ArrowReader(input, compressed)) {
      while (reader.nextBatch()) {
        var batch = reader.getCurrentValue();
        for (Record row : ArrowVectorAccessorUtil.convertVectorSchemaRootToRecords(batch, schema)) {
          print(row);
        }
      }
      input.read(new byte[1]); // The reader stops at the trailer, before the end of the COPY.
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return null;
  }

  private void exportCsv() throws Exception {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    Exporter exporter = Exporter.newBuilder(schema).setOutputStream(output).build();
    client.exportData(exporter).getRowCount().get();
    System.out.print(output);
  }

  private void printShard(Record row) throws Exception {
    int bucket = ShardUtil.hash(row, schema.getDistributionKeyIndex()) & 0xFFFF;
    int[][] ranges = ShardUtil.split(Command.getShardCount(client, schema));
    for (int shard = 0; shard < ranges.length; shard++) {
      if (ranges[shard][0] <= bucket && bucket < ranges[shard][1]) {
        System.out.println(shard);
      }
    }
  }

  private Subscribe.StartTimeBuilder fromTheStart() {
    return Subscribe.newStartTimeBuilder(name()).setBinlogReadStartTime("2021-04-12 12:12:12");
  }

  private Subscribe after(long lsn) {
    BinlogOffset offset = new BinlogOffset().setSequence(lsn);
    return Subscribe.newOffsetBuilder(name()).addShardStartOffset(0, offset).build();
  }

  private Subscribe logical(String column, String value) {
    return fromTheStart()
        .addLogicalPartitionNamesToSubscribe(new String[] {column})
        .addLogicalPartitionValuesToSubscribe(new String[][] {{value}})
        .build();
  }

  private void follow(Subscribe subscription, String count) throws Exception {
    try (BinlogShardGroupReader reader = client.binlogSubscribe(subscription)) {
      printChanges(reader::getBinlogRecord, count);
    }
  }

  private void followPartitions(String count, String value) throws Exception {
    Subscribe.StartTimeBuilder builder = fromTheStart();
    if (!value.isEmpty()) {
      builder.addPartitionValuesToSubscribe(new String[] {value});
    }
    try (BinlogPartitionGroupReader reader = client.partitionBinlogSubscribe(builder.build())) {
      printChanges(reader::getBinlogRecord, count);
    }
  }

  private static void printChanges(Callable<BinlogRecord> next, String count) throws Exception {
    for (int i = 0; i < Integer.parseInt(count); i++) {
      BinlogRecord change = next.call();
      while (change.getBinlogEventType() == BinlogEventType.HeartBeat) { // The client's own.
        change = next.call();
      }
      System.out.print(change.getBinlogLsn() + "\t" + change.getBinlogEventType() + "\t");
      print(change);
    }
  }

  private String name() {
    return schema.getTableNameObj().getFullName();
  }

  /** A record with its leading columns set. */
  private Record record(List<String> texts) {
    Record row = new Record(schema);
    for (int i = 0; i < texts.size(); i++) {
      row.setObject(i, Values.parse(schema.getColumn(i).getTypeName(), texts.get(i)));
    }
    return row;
  }

  private static void print(Record row) throws SQLException {
    if (row != null) {
      List<String> texts = new ArrayList<>();
      for (Object value : row.getValues()) {
        texts.add(Values.format(value));
      }
      System.out.println(String.join("\t", texts));
    }
  }
}
