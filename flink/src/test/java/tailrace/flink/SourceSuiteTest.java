package tailrace.flink;

import java.net.URL;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.testframe.environment.MiniClusterTestEnvironment;
import org.apache.flink.connector.testframe.external.ExternalContextFactory;
import org.apache.flink.connector.testframe.external.ExternalSystemSplitDataWriter;
import org.apache.flink.connector.testframe.external.source.DataStreamSourceExternalContext;
import org.apache.flink.connector.testframe.external.source.TestingSourceSettings;
import org.apache.flink.connector.testframe.junit.annotations.TestContext;
import org.apache.flink.connector.testframe.junit.annotations.TestEnv;
import org.apache.flink.connector.testframe.junit.annotations.TestSemantics;
import org.apache.flink.connector.testframe.testsuites.SourceTestSuiteBase;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.hologres.HologresBinlogSource;
import tailrace.flink.hologres.HologresConfigs;
import tailrace.flink.hologres.HologresConnectionParam;

/** Flink's own suite for sources. What it calls a split is the rows with one part. */
class SourceSuiteTest extends SourceTestSuiteBase<RowData> {
  @TestEnv MiniClusterTestEnvironment flink = new MiniClusterTestEnvironment();
  @TestSemantics CheckpointingMode[] semantics = {CheckpointingMode.EXACTLY_ONCE};
  @TestContext ExternalContextFactory<Parts> parts = name -> new Parts();

  private static final class Parts implements DataStreamSourceExternalContext<RowData> {
    private static final int ROWS = 200;
    private static final TableSchema SCHEMA =
        TableSchema.builder()
            .field("part", DataTypes.INT().notNull())
            .field("id", DataTypes.INT().notNull())
            .primaryKey("part", "id")
            .build();
    private static final InternalTypeInfo<RowData> TYPE =
        InternalTypeInfo.of((RowType) SCHEMA.toRowDataType().getLogicalType());

    private int nextId;

    Parts() {
      Server.createTable("parts", "part int, id int, PRIMARY KEY (part, id)", "part");
    }

    @Override
    public Source<RowData, ?, ?> createSource(TestingSourceSettings settings) {
      Configuration config = Server.options("parts");
      config.set(HologresConfigs.BINLOG, settings.getBoundedness() != Boundedness.BOUNDED);
      return new HologresBinlogSource(
          new HologresConnectionParam(config),
          SCHEMA,
          config,
          HologresConfigs.StartupMode.INITIAL,
          "parts",
          "",
          -1,
          Set.of(),
          List.of());
    }

    @Override
    public ExternalSystemSplitDataWriter<RowData> createSourceSplitDataWriter(
        TestingSourceSettings settings) {
      return new ExternalSystemSplitDataWriter<>() {
        @Override
        public void writeRecords(List<RowData> rows) {
          Server.execute(
              rows.stream()
                  .map(row -> String.format("(%d, %d)", row.getInt(0), row.getInt(1)))
                  .collect(Collectors.joining(", ", "INSERT INTO parts VALUES ", "")));
        }

        @Override
        public void close() {}
      };
    }

    /** In the binary form, in which the suite collects them. */
    @Override
    public List<RowData> generateTestData(TestingSourceSettings settings, int part, long seed) {
      return IntStream.range(nextId, nextId += ROWS)
          .mapToObj(id -> TYPE.toRowSerializer().toBinaryRow(GenericRowData.of(part, id)).copy())
          .collect(Collectors.toList());
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
      return TYPE;
    }

    @Override
    public List<URL> getConnectorJarPaths() {
      return List.of();
    }

    @Override
    public void close() {}
  }
}
