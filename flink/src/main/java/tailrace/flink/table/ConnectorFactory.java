package tailrace.flink.table;

import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.types.DataType;
import tailrace.flink.bridge.Metadata;

/**
 * A connector of Flink SQL. The engine declares and checks the options, and does so only once the
 * planner uses the table: Flink would quote all of them, secrets too, for a failure in here.
 */
public abstract class ConnectorFactory
    implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  /** For Hologres and PostgreSQL. */
  public static final class Hologres extends ConnectorFactory {
    public Hologres() {
      super("hologres", Metadata.types());
    }
  }

  /** For MaxCompute. */
  public static final class Odps extends ConnectorFactory {
    public Odps() {
      super("odps", Map.of());
    }
  }

  private final String identifier;
  private final Map<String, DataType> metadata;

  private ConnectorFactory(String identifier, Map<String, DataType> metadata) {
    this.identifier = identifier;
    this.metadata = metadata;
  }

  @Override
  public String factoryIdentifier() {
    return identifier;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    return new SqlSource(new Declaration(identifier, context), metadata);
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    return new SqlSink(new Declaration(identifier, context));
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }
}
