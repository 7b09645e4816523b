import com.aliyun.odps.Odps;
import com.aliyun.odps.account.AliyunAccount;
import com.aliyun.odps.data.Record;
import com.aliyun.odps.tunnel.TableTunnel;
import com.aliyun.odps.tunnel.io.CompressOption;
import com.aliyun.odps.tunnel.io.TunnelRecordReader;
import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** The record reader and writer of MaxCompute's Java SDK, on one thread. */
public final class OdpsTunnel {
  private static final long NANOS = 1_000_000_000L;

  private final JsonObject task =
      new Gson().fromJson(System.getenv("BENCH_ODPS"), JsonObject.class);
  private final JsonObject login = task.getAsJsonObject("login");
  private final CompressOption compression =
      new CompressOption(
          CompressOption.CompressAlgorithm.valueOf("ODPS_" + text(task, "compression")), 1, 0);
  private final TableTunnel tunnel;
  private int passes;

  private OdpsTunnel() {
    Odps odps = new Odps(new AliyunAccount(text(login, "access_id"), text(login, "access_key")));
    odps.setEndpoint(text(login, "endpoint"));
    odps.setDefaultProject(text(login, "project"));
    tunnel = new TableTunnel(odps);
  }

  /** Takes no arguments. */
  public static void main(String[] arguments) throws Exception {
    new OdpsTunnel().run();
  }

  private void run() throws Exception {
    String action = text(task, "action");
    if (action.equals("read")) {
      time(this::scan);
      return;
    }
    List<Record> records = load();
    if (action.equals("write")) {
      time(() -> write(records));
    } else {
      System.out.printf("{\"rows\": %d}%n", write(records));
    }
  }

  private void time(Callable<Integer> pass) throws Exception {
    WarmUp.repeat(pass::call);
    final int warmUps = passes;
    Stopwatch stopwatch = new Stopwatch();
    long rows = 0;
    for (long start = System.nanoTime(); System.nanoTime() - start < NANOS; ) {
      rows += pass.call();
    }
    JsonObject figures = new Gson().fromJson("{" + stopwatch.read() + "}", JsonObject.class);
    figures.addProperty("rows", rows);
    for (String key : List.of("wall_s", "cpu_s", "rows")) {
      figures.addProperty(key, figures.get(key).getAsDouble() / (passes - warmUps));
    }
    figures.addProperty("passes", passes);
    System.out.println(figures);
  }

  /** Reuses one record, and leaves its strings as bytes. */
  private int scan() throws Exception {
    int rows = 0;
    try (TunnelRecordReader reader = openReader()) {
      for (Record record = null; (record = reader.read(record)) != null; ) {
        rows++;
      }
    }
    passes++;
    return rows;
  }

  private List<Record> load() throws Exception {
    List<Record> records = new ArrayList<>();
    try (TunnelRecordReader reader = openReader()) {
      for (Record record; (record = reader.read()) != null; ) {
        records.add(record);
      }
    }
    return records;
  }

  private int write(List<Record> records) throws Exception {
    var session = tunnel.createUploadSession(text(login, "project"), text(task, "target"));
    try (var writer = session.openRecordWriter(0, compression)) {
      for (Record record : records) {
        writer.write(record);
      }
    }
    session.commit(new Long[] {0L});
    passes++;
    return records.size();
  }

  private TunnelRecordReader openReader() throws Exception {
    var session = tunnel.buildDownloadSession(text(login, "project"), text(task, "source")).build();
    return session.openRecordReader(0, session.getRecordCount(), compression);
  }

  private static String text(JsonObject object, String key) {
    return object.get(key).getAsString();
  }
}
