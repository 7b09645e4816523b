package tailrace.flink.hologres;

import static tailrace.flink.hologres.HologresConfigs.CACHE;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;

/** What a lookup function keeps of its answers. */
public final class CacheConfig {
  private static final List<ConfigOption<?>> OPTIONS =
      List.of(
          CACHE,
          HologresConfigs.CACHE_SIZE,
          HologresConfigs.CACHE_TTL_MS,
          HologresConfigs.CACHE_EMPTY);

  /** The options of a cache. */
  public static final class CacheStrategy implements Serializable {
    private static final long serialVersionUID = 1;

    private final HashMap<String, String> options = new HashMap<>();

    private CacheStrategy() {}

    /** In place of the cache that the parameters have. */
    HologresConnectionParam applyTo(HologresConnectionParam param) {
      return param.without(OPTIONS).merged(options, "The cache and its reader");
    }
  }

  private final CacheStrategy strategy = new CacheStrategy();

  private CacheConfig() {}

  /** The policy is NONE, LRU or ALL, and holds unless the configuration sets CACHE. */
  public static CacheConfig createCacheConfig(Configuration config, String policy) {
    CacheConfig cache = new CacheConfig();
    Map<String, String> given = config.toMap();
    OPTIONS.stream()
        .map(ConfigOption::key)
        .filter(given::containsKey)
        .forEach(key -> cache.strategy.options.put(key, given.get(key)));
    cache.strategy.options.putIfAbsent(CACHE.key(), policy);
    return cache;
  }

  public CacheStrategy getCacheStrategy() {
    return strategy;
  }
}
