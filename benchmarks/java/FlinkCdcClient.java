import java.util.Properties;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.cdc.connectors.postgres.PostgreSQLSource;
import org.apache.flink.cdc.debezium.DebeziumDeserializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.SinkFunction;
import org.apache.flink.util.Collector;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Flink CDC in a local cluster, chained to its sink so that no record is copied or serialised. The
 * source is the one that its SQL connector uses by default.
 */
@SuppressWarnings("deprecation")
final class FlinkCdcClient {
  // Static, since Flink serialises the sink; a local cluster runs in this JVM.
  private static Tally tally;

  private FlinkCdcClient() {}

  public static void main(String[] arguments) throws Exception {
    tally = new Tally(arguments[0]);
    Properties settings = Task.tuning(arguments[0]);
    settings.setProperty("snapshot.mode", "never");

    StreamExecutionEnvironment flink = StreamExecutionEnvironment.createLocalEnvironment(1);
    flink.getConfig().enableObjectReuse();
    flink
        .addSource(
            PostgreSQLSource.<SourceRecord>builder()
                .hostname(Task.HOST)
                .port(Integer.parseInt(Task.PORT))
                .database(Task.DATABASE)
                .username(Task.USER)
                .password(Task.PASSWORD)
                .tableList(Task.TABLE)
                .decodingPluginName("pgoutput")
                .slotName(Task.SLOT)
                .debeziumProperties(settings)
                .deserializer(new Unconverted())
                .build())
        .addSink(new TallySink());
    flink.execute();
  }

  private static final class Unconverted implements DebeziumDeserializationSchema<SourceRecord> {
    @Override
    public void deserialize(SourceRecord change, Collector<SourceRecord> out) {
      out.collect(change);
    }

    @Override
    public TypeInformation<SourceRecord> getProducedType() {
      return TypeInformation.of(SourceRecord.class);
    }
  }

  private static final class TallySink implements SinkFunction<SourceRecord> {
    @Override
    public void invoke(SourceRecord change, Context context) {
      tally.add(change);
    }
  }
}
