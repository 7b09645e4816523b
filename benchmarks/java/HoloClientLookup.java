import com.alibaba.hologres.client.Get;
import com.alibaba.hologres.client.HoloClient;
import com.alibaba.hologres.client.HoloConfig;
import com.alibaba.hologres.client.exception.HoloClientException;
import com.alibaba.hologres.client.model.Record;
import com.alibaba.hologres.client.model.TableSchema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The asynchronous point queries of holo-client. It has no cache, so an LRU stands in front. */
final class HoloClientLookup {
  private static final int KEYS_PER_QUERY = 1024;

  private HoloClientLookup() {}

  public static void main(String[] arguments) throws Exception {
    HoloConfig config = Holo.prepare();
    config.setReadThreadSize(Task.CONNECTIONS);
    config.setReadBatchSize(KEYS_PER_QUERY);
    config.setReadBatchQueueSize(2 * Task.CONNECTIONS * KEYS_PER_QUERY);
    config.setReadBatchQueueOfferTimeoutMs(Integer.MAX_VALUE);
    Input probes = Input.fetch(Holo.URL);
    WarmUp.repeat(
        () -> {
          try (HoloClient client = new HoloClient(config)) {
            lookUp(client, probes.forWarmUp());
          }
        });

    Stopwatch stopwatch = new Stopwatch();
    List<Record> found = lookUp(new HoloClient(config), probes);
    String figures = stopwatch.read();

    long orderedSum = 0;
    for (int i = 0; i < found.size(); i++) {
      orderedSum += (i + 1L) * (Integer) found.get(i).getObject("user_id");
    }
    System.out.printf(
        "{%s, \"rows\": %d, \"ordered_sum\": %d}%n", figures, found.size(), orderedSum);
  }

  private static List<Record> lookUp(HoloClient client, Input probes) throws HoloClientException {
    TableSchema schema = client.getTableSchema(Task.TABLE);
    Map<List<Object>, CompletableFuture<Record>> cache = new Lru<>();
    List<CompletableFuture<Record>> answers = new ArrayList<>(probes.rows().size());
    for (Object[] probe : probes.rows()) {
      List<Object> key = Arrays.asList(probe).subList(1, probe.length);
      CompletableFuture<Record> answer = Task.CACHE_ROWS > 0 ? cache.get(key) : null;
      if (answer == null) {
        answer = client.get(get(schema, key));
        if (Task.CACHE_ROWS > 0) {
          cache.put(key, answer);
        }
      }
      answers.add(answer);
    }
    return answers.stream().map(CompletableFuture::join).toList();
  }

  private static Get get(TableSchema schema, List<Object> key) {
    Get.Builder get = Get.newBuilder(schema);
    for (int i = 0; i < key.size(); i++) {
      get.setPrimaryKey(Task.KEY.get(i), key.get(i));
    }
    return get.build();
  }

  private static final class Lru<K, V> extends LinkedHashMap<K, V> {
    Lru() {
      super(2 * Task.CACHE_ROWS, 0.75f, true);
    }

    @Override
    protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
      return size() > Task.CACHE_ROWS;
    }
  }
}
