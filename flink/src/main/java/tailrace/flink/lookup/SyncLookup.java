package tailrace.flink.lookup;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;
import tailrace.flink.bridge.TableSpec;

/** Answers one key at a time. */
public class SyncLookup extends LookupFunction {
  private static final long serialVersionUID = 1;

  private final TableSpec spec;
  private final ArrayList<String> key;
  private transient Dimension dimension;

  public SyncLookup(TableSpec spec, List<String> key) {
    this.spec = spec;
    this.key = new ArrayList<>(key);
  }

  @Override
  public void open(FunctionContext context) {
    dimension = new Dimension(spec, key, context.getMetricGroup());
  }

  @Override
  public Collection<RowData> lookup(RowData keyRow) {
    return dimension.find(List.of(keyRow)).get(0);
  }

  @Override
  public void close() {
    if (dimension != null) {
      dimension.close();
    }
  }
}
