package tailrace.flink.table;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.bridge.TableSpec;

/** What a CREATE TABLE says, and the job's configuration. */
final class Declaration {
  final String connector;
  final String name;
  final RowType columns;
  final List<String> key;
  final Map<String, String> options;
  private final Map<String, String> config;

  Declaration(String connector, DynamicTableFactory.Context context) {
    this.connector = connector;
    name = context.getObjectIdentifier().getObjectName();
    columns = (RowType) context.getPhysicalRowDataType().getLogicalType();
    key =
        context
            .getCatalogTable()
            .getResolvedSchema()
            .getPrimaryKey()
            .map(UniqueConstraint::getColumns)
            .orElse(List.of());
    options = new HashMap<>(context.getCatalogTable().getOptions());
    options.remove(FactoryUtil.CONNECTOR.key());
    config = context.getConfiguration().toMap();
  }

  boolean says(String option, String value) {
    return options.getOrDefault(option, "").trim().equalsIgnoreCase(value);
  }

  boolean isInBatchJob() {
    return config.getOrDefault("execution.runtime-mode", "").equalsIgnoreCase("BATCH");
  }

  TableSpec toSpec(Map<String, String> options, RowType columns) {
    return TableSpec.of(connector, options, config).declaring(columns, key);
  }
}
