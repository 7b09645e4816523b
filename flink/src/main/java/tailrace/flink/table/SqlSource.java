package tailrace.flink.table;

import static tailrace.flink.TailraceException.require;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import tailrace.flink.bridge.Metadata;
import tailrace.flink.bridge.SourceTraits;
import tailrace.flink.bridge.TableSpec;
import tailrace.flink.lookup.AsyncLookup;
import tailrace.flink.lookup.SyncLookup;
import tailrace.flink.source.TableSource;

/** A table as a scan, a change stream or a dimension, and what the planner has pushed into it. */
final class SqlSource
    implements ScanTableSource,
        LookupTableSource,
        SupportsProjectionPushDown,
        SupportsFilterPushDown,
        SupportsLimitPushDown,
        SupportsReadingMetadata {
  private static final String BINLOG = "source.binlog";
  private static final String MODE = "source.binlog.change-log-mode";

  private final Declaration table;
  private final Map<String, DataType> metadataTypes;

  private List<String> projected;
  private List<String> metadata = List.of();
  private List<String> filters = List.of();
  private Long limit;

  SqlSource(Declaration table, Map<String, DataType> metadataTypes) {
    this.table = table;
    this.metadataTypes = metadataTypes;
    this.projected = table.columns.getFieldNames();
  }

  private TableSpec toSpec(Map<String, String> given) {
    Map<String, String> options = new HashMap<>(given);
    if (table.columns.getFieldNames().stream().anyMatch(metadataTypes::containsKey)) {
      // SQL says METADATA where it means that.
      options.putIfAbsent("scan.prefer.physical-column.over.metadata-column", "true");
    }
    return Metadata.append(table.toSpec(options, table.columns).selecting(projected), metadata)
        .filtering(filters);
  }

  /** The default mode of a stream needs a key, which a dimension may lack. */
  private Map<String, String> lookupOptions() {
    Map<String, String> options = new HashMap<>(table.options);
    if (table.connector.equals("hologres")) {
      options.put(BINLOG, "false");
    }
    return options;
  }

  /** A batch job can have no stream, so there a table is a scan unless it says otherwise. */
  private Map<String, String> scanOptions() {
    return table.isInBatchJob() && !table.options.containsKey(BINLOG)
        ? lookupOptions()
        : table.options;
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return traits().changes;
  }

  /**
   * The planner asks before it says whether the table is a dimension. One with neither a key nor a
   * mode can be no stream, so it is described as a scan. As a stream, it fails with its provider.
   */
  private SourceTraits traits() {
    boolean canBeStream = !table.key.isEmpty() || table.options.containsKey(MODE);
    return toSpec(canBeStream ? scanOptions() : lookupOptions()).inspectSource();
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    TableSpec spec = toSpec(scanOptions());
    SourceTraits traits = spec.inspectSource();
    require(
        !traits.startsMidHistory || table.options.containsKey(MODE),
        "%s starts mid-history, so it may delete a row that it never gave. Set '%s' to ALL, which "
            + "passes that on, for copying rows; or to UPSERT, which drops it, for an aggregate "
            + "or a join.",
        table.name,
        MODE);
    boolean isLimited = limit != null && traits.bounded;
    return SourceProvider.of(new TableSource(isLimited ? spec.limitedTo(limit) : spec));
  }

  @Override
  public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
    TableSpec spec = toSpec(lookupOptions());
    spec.checkQuery();
    List<String> key = namesAt(context.getKeys(), spec.rowType());
    if (table.says("lookup.async", "false") && !table.says("async", "true")) {
      return LookupFunctionProvider.of(new SyncLookup(spec, key));
    }
    return new EitherLookup(spec, key);
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyProjection(int[][] fields, DataType producedType) {
    projected = namesAt(fields, table.columns);
  }

  private static List<String> namesAt(int[][] paths, RowType type) {
    List<String> names = type.getFieldNames();
    return Arrays.stream(paths).map(path -> names.get(path[0])).collect(Collectors.toList());
  }

  @Override
  public Result applyFilters(List<ResolvedExpression> offered) {
    boolean isStream = !traits().bounded;
    // Each other filter makes another read of the table, with a slot of its own.
    if (isStream && (table.options.containsKey("slot.name") || !letsServerFilter())) {
      return Result.of(List.of(), offered);
    }
    FilterText text = new FilterText(table.columns);
    List<ResolvedExpression> accepted = new ArrayList<>();
    List<ResolvedExpression> remaining = new ArrayList<>();
    filters = new ArrayList<>(filters);
    for (ResolvedExpression filter : offered) {
      Optional<String> spelled = text.of(filter);
      spelled.ifPresent(filters::add);
      (spelled.isPresent() ? accepted : remaining).add(filter);
    }
    // The planner keeps the first half of an update only for a filter that it can see.
    return Result.of(accepted, isStream ? offered : remaining);
  }

  private boolean letsServerFilter() {
    return table.options.keySet().stream()
        .anyMatch(key -> key.endsWith(".filter-push-down.enabled") && table.says(key, "true"));
  }

  @Override
  public void applyLimit(long rows) {
    limit = rows;
  }

  @Override
  public Map<String, DataType> listReadableMetadata() {
    return metadataTypes;
  }

  @Override
  public void applyReadableMetadata(List<String> keys, DataType producedType) {
    metadata = keys;
  }

  @Override
  public DynamicTableSource copy() {
    SqlSource copy = new SqlSource(table, metadataTypes);
    copy.projected = projected;
    copy.metadata = metadata;
    copy.filters = filters;
    copy.limit = limit;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return table.connector;
  }

  /** The planner takes the asynchronous one, unless a hint or the plan demands the other. */
  private static final class EitherLookup
      implements LookupFunctionProvider, AsyncLookupFunctionProvider {
    private final TableSpec spec;
    private final List<String> key;

    EitherLookup(TableSpec spec, List<String> key) {
      this.spec = spec;
      this.key = key;
    }

    @Override
    public LookupFunction createLookupFunction() {
      return new SyncLookup(spec, key);
    }

    @Override
    public AsyncLookupFunction createAsyncLookupFunction() {
      return new AsyncLookup(spec, key);
    }
  }
}
