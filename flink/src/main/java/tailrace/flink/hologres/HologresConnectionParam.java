package tailrace.flink.hologres;

import static tailrace.flink.TailraceException.require;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import tailrace.flink.bridge.TableSpec;

/** A table's options, and any of the engine's job settings. It is immutable. */
public final class HologresConnectionParam implements Serializable {
  private static final long serialVersionUID = 1;

  private final Configuration config;

  /** Takes a copy. The options are checked where they are used. */
  public HologresConnectionParam(Configuration config) {
    this.config = new Configuration(config);
  }

  /** The error shows no value, as one may be a secret. */
  HologresConnectionParam merged(Map<String, String> more, String origins) {
    Map<String, String> all = new HashMap<>(toMap());
    more.forEach(
        (key, value) ->
            require(
                all.computeIfAbsent(key, absent -> value).equals(value),
                "%s disagree on the option '%s'. Set it in one of them, or alike in both.",
                origins,
                key));
    return new HologresConnectionParam(Configuration.fromMap(all));
  }

  <T> HologresConnectionParam with(ConfigOption<T> option, T value) {
    return new HologresConnectionParam(new Configuration(config).set(option, value));
  }

  HologresConnectionParam without(Iterable<ConfigOption<?>> options) {
    HologresConnectionParam copy = new HologresConnectionParam(config);
    options.forEach(copy.config::removeConfig);
    return copy;
  }

  boolean has(ConfigOption<?> option) {
    return config.contains(option);
  }

  String table() {
    return config.get(HologresConfigs.TABLE, "");
  }

  Map<String, String> toMap() {
    return config.toMap();
  }

  TableSpec toSpec() {
    Map<String, String> options = new HashMap<>(toMap());
    options.keySet().removeIf(TableSpec::isSetting);
    return TableSpec.of("hologres", options, toMap());
  }
}
