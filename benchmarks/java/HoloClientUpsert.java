import com.alibaba.hologres.client.HoloClient;
import com.alibaba.hologres.client.HoloConfig;
import com.alibaba.hologres.client.Put;
import com.alibaba.hologres.client.exception.HoloClientException;
import com.alibaba.hologres.client.model.OnConflictAction;
import com.alibaba.hologres.client.model.TableSchema;

/** The batched puts of holo-client. Its streaming COPY needs a real Hologres. */
final class HoloClientUpsert {
  private static final int ROWS_PER_STATEMENT = 4096;

  private HoloClientUpsert() {}

  public static void main(String[] arguments) throws Exception {
    HoloConfig config = Holo.prepare();
    config.setOnConflictAction(OnConflictAction.INSERT_OR_REPLACE);
    config.setWriteThreadSize(Task.CONNECTIONS);
    config.setWriteBatchSize(ROWS_PER_STATEMENT);
    Input input = Input.fetch(Holo.URL);
    WarmUp.repeat(
        () -> {
          try (HoloClient client = new HoloClient(config)) {
            upsert(client, Task.SCRATCH, input.forWarmUp());
          }
        });

    Stopwatch stopwatch = new Stopwatch();
    upsert(new HoloClient(config), Task.TABLE, input);
    System.out.printf("{%s}%n", stopwatch.read());
  }

  private static void upsert(HoloClient client, String table, Input input)
      throws HoloClientException {
    TableSchema schema = client.getTableSchema(table);
    for (Object[] row : input.rows()) {
      Put put = new Put(schema);
      for (int i = 0; i < row.length; i++) {
        put.setObject(i, row[i]);
      }
      client.put(put);
    }
    client.flush();
  }
}
