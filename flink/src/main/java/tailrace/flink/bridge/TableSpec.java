package tailrace.flink.bridge;

import java.io.Serializable;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.utils.LogicalTypeDuplicator;
import org.apache.flink.types.RowKind;
import tailrace.flink.TailraceException;

/**
 * A table and what is asked of it, under the names of {@code tailrace/hosting.h}. It is immutable,
 * and has no {@code toString}, as its options may hold secrets.
 */
public final class TableSpec implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String TIME_ZONE = "table.local-time-zone";

  private final HashMap<String, Object> fields;
  private final RowType declared;
  private final RowType rowType;

  private TableSpec(Map<String, Object> fields, RowType declared, RowType rowType) {
    this.fields = new HashMap<>(fields);
    this.declared = declared;
    this.rowType = rowType;
  }

  /** A table whose columns are not known yet. It keeps only the engine's settings. */
  public static TableSpec of(
      String connector, Map<String, String> options, Map<String, String> config) {
    Map<String, String> settings = new HashMap<>(config);
    settings.keySet().removeIf(key -> !isSetting(key));
    // Like Flink's planner, and not in each task manager's own.
    if (settings.getOrDefault(TIME_ZONE, "default").equals("default")) {
      settings.put(TIME_ZONE, ZoneId.systemDefault().getId());
    }
    Map<String, Object> fields = new HashMap<>();
    fields.put("connector", connector);
    fields.put("options", new HashMap<>(options));
    fields.put("settings", settings);
    return new TableSpec(fields, null, null);
  }

  /** True of the keys of a job's configuration that the engine reads. */
  public static boolean isSetting(String key) {
    return key.startsWith("tailrace.") || key.equals(TIME_ZONE);
  }

  /** With these columns, all of which are read or written. */
  public TableSpec declaring(RowType columns, List<String> key) {
    return new TableSpec(fields, (RowType) columns.accept(new AsFlinkStoresIt()), null)
        .with("key", new ArrayList<>(key))
        .selecting(columns.getFieldNames());
  }

  /** With one more declared column, which it gives after the others. */
  TableSpec adding(RowType.RowField column) {
    List<RowType.RowField> all = new ArrayList<>(declared.getFields());
    List<String> given = new ArrayList<>(rowType.getFieldNames());
    all.add(column);
    given.add(column.getName());
    return new TableSpec(fields, new RowType(false, all), null).selecting(given);
  }

  /** Gives only these of the declared columns. */
  public TableSpec selecting(List<String> columns) {
    // The engine counts rows by a column, which is then not looked at.
    List<String> read = columns.isEmpty() ? declared.getFieldNames().subList(0, 1) : columns;
    return new TableSpec(fields, declared, typeOf(columns)).with("columns", new ArrayList<>(read));
  }

  public TableSpec filtering(List<String> conditions) {
    return with("filters", new ArrayList<>(conditions));
  }

  public TableSpec limitedTo(long rows) {
    return with("limit", rows);
  }

  public TableSpec endingAfter(long changes) {
    return with("maxChanges", changes);
  }

  public TableSpec readingAsNull(List<String> texts) {
    return with("nullValues", new ArrayList<>(texts));
  }

  public TableSpec lookedUpBy(List<String> key) {
    return with("lookupKey", new ArrayList<>(key));
  }

  /** For a sink, with the changes that it gets. */
  public TableSpec taking(ChangelogMode changes, boolean bounded) {
    int mode = changes.contains(RowKind.UPDATE_BEFORE) ? 1 : 2;
    return with("changeMode", changes.containsOnly(RowKind.INSERT) ? 0 : mode)
        .with("bounded", bounded);
  }

  public TableSpec checkpointed(boolean takesCheckpoints, boolean allowsDuplicates) {
    return with("takesCheckpoints", takesCheckpoints).with("allowsDuplicates", allowsDuplicates);
  }

  public TableSpec sharedAmong(int writers) {
    return with("writers", writers);
  }

  /** For the subtask of an operator that has these metrics. */
  public TableSpec inTask(MetricGroup metrics) {
    Map<String, String> scope = metrics.getAllVariables();
    return with("task", scope.get("<operator_id>") + " " + scope.get("<subtask_index>"));
  }

  /** Of the rows that are given or taken. */
  public RowType rowType() {
    return rowType;
  }

  /** Of some declared columns. */
  public RowType typeOf(List<String> columns) {
    return new RowType(false, columns.stream().map(this::field).collect(Collectors.toList()));
  }

  /** Checks the options. It connects only if no columns are declared. */
  public SourceTraits inspectSource() {
    try (NativeTask task = new NativeTask()) {
      return new SourceTraits(Json.parse(task.call(one -> Native.inspectSource(one, toJson()))));
    }
  }

  /** Checks all that is asked of a source or a dimension. */
  public void checkQuery() {
    Native.checkQuery(toJson());
  }

  /** Checks a sink's options. */
  public void checkSink() {
    needsBeforeImages();
  }

  /** The same, and says whether the sink needs the rows that updates replace. */
  public boolean needsBeforeImages() {
    return Native.needsBeforeImages(toJson());
  }

  /** What the methods of Native take. */
  public byte[] toJson() {
    Map<String, Object> all = new HashMap<>(fields);
    if (declared != null) {
      all.put("rowType", declared.asSerializableString());
    }
    return Json.of(all);
  }

  private TableSpec with(String name, Object value) {
    TableSpec copy = new TableSpec(fields, declared, rowType);
    copy.fields.put(name, value);
    return copy;
  }

  private RowType.RowField field(String name) {
    int index = declared.getFieldIndex(name);
    TailraceException.require(
        index >= 0, "There is no column '%s' among %s.", name, declared.getFieldNames());
    return declared.getFields().get(index);
  }

  /** Flink holds every time of day in milliseconds, whatever its declared precision. */
  private static final class AsFlinkStoresIt extends LogicalTypeDuplicator {
    @Override
    public LogicalType visit(TimeType time) {
      return new TimeType(time.isNullable(), 3);
    }
  }
}
