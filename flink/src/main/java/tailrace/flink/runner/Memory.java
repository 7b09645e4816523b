package tailrace.flink.runner;

import java.util.Optional;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.AggregateFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.types.Row;

/**
 * An aggregate that remembers what a row was given, so that its retraction cancels just that. It
 * never reads a retraction's value, which comes from a second lookup and may differ.
 */
abstract class Memory extends AggregateFunction<Object, Row> {
  private static final long serialVersionUID = 1;

  /** The type of the result, which is the accumulator's only field. */
  abstract DataType resultOf(DataType argument);

  @Override
  public Row createAccumulator() {
    return new Row(1);
  }

  @Override
  public Object getValue(Row memory) {
    return memory.getField(0);
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return TypeInference.newBuilder()
        .accumulatorTypeStrategy(call -> Optional.of(DataTypes.ROW(typeOf(call))))
        .outputTypeStrategy(call -> Optional.of(typeOf(call)))
        .build();
  }

  private DataType typeOf(CallContext call) {
    return resultOf(call.getArgumentDataTypes().get(0));
  }
}
