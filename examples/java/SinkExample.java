import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import tailrace.flink.hologres.AbstractHologresWriter;
import tailrace.flink.hologres.HologresConnectionParam;
import tailrace.flink.hologres.HologresJDBCWriter;
import tailrace.flink.hologres.HologresSinkFunction;
import tailrace.flink.hologres.HologresTableSchema;

/**
 * Writes the squares of three ids to a table, in place of any rows with those ids.
 *
 * <p>CREATE TABLE numbers (id int PRIMARY KEY, number bigint) WITH (orientation = 'row')
 */
public final class SinkExample {
  /** Ends once they are written. */
  public static void main(String[] arguments) throws Exception {
    final StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();

    HologresConnectionParam param = new HologresConnectionParam(Login.of(arguments, "numbers"));

    TableSchema schema =
        TableSchema.builder()
            .field("id", DataTypes.INT().notNull())
            .field("number", DataTypes.BIGINT())
            .primaryKey("id")
            .build();

    AbstractHologresWriter<RowData> writer =
        HologresJDBCWriter.createRowDataWriter(
            param, schema, HologresTableSchema.get(param), new Integer[0]);
    HologresSinkFunction sink = new HologresSinkFunction(param, writer);

    env.fromData(1, 2, 3)
        .<RowData>map(id -> GenericRowData.of(id, (long) id * id))
        .returns(InternalTypeInfo.of(schema.toRowDataType().getLogicalType()))
        .addSink(sink);
    env.execute();
  }
}
