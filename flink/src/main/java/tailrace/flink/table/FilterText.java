package tailrace.flink.table;

import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.AND;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NOT_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT_EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.OR;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.utils.EncodingUtils;

/** Spells the conditions that mean exactly the same to the engine as they do to Flink. */
final class FilterText {
  private static final Map<FunctionDefinition, String> COMPARISONS =
      Map.of(
          EQUALS, " = ",
          NOT_EQUALS, " <> ",
          LESS_THAN, " < ",
          LESS_THAN_OR_EQUAL, " <= ",
          GREATER_THAN, " > ",
          GREATER_THAN_OR_EQUAL, " >= ");

  private final RowType columns;

  FilterText(RowType columns) {
    this.columns = columns;
  }

  Optional<String> of(ResolvedExpression condition) {
    if (!(condition instanceof CallExpression)) {
      return column(condition);
    }
    FunctionDefinition function = ((CallExpression) condition).getFunctionDefinition();
    List<ResolvedExpression> operands = condition.getResolvedChildren();
    if (function == AND || function == OR) {
      return joined(chain(condition, function), function == AND ? " AND " : " OR ");
    } else if (function == NOT) {
      return of(operands.get(0)).map(text -> "NOT (" + text + ")");
    } else if (function == IS_NULL || function == IS_NOT_NULL) {
      String test = function == IS_NULL ? " IS NULL" : " IS NOT NULL";
      return column(operands.get(0)).map(name -> name + test);
    } else if (COMPARISONS.containsKey(function)) {
      return side(operands.get(0), operands.get(1))
          .flatMap(
              left ->
                  side(operands.get(1), operands.get(0))
                      .map(right -> left + COMPARISONS.get(function) + right));
    }
    return Optional.empty();
  }

  /** The planner nests a long IN as deep as it is long, which the engine would refuse. */
  private static List<ResolvedExpression> chain(ResolvedExpression first, FunctionDefinition link) {
    List<ResolvedExpression> operands = new ArrayList<>();
    Deque<ResolvedExpression> unseen = new ArrayDeque<>(List.of(first));
    while (!unseen.isEmpty()) {
      ResolvedExpression one = unseen.remove();
      if (one instanceof CallExpression && ((CallExpression) one).getFunctionDefinition() == link) {
        unseen.addAll(one.getResolvedChildren());
      } else {
        operands.add(one);
      }
    }
    return operands;
  }

  /** As a balanced tree. */
  private Optional<String> joined(List<ResolvedExpression> operands, String link) {
    int half = operands.size() / 2;
    if (half == 0) {
      return of(operands.get(0));
    }
    Optional<String> right = joined(operands.subList(half, operands.size()), link);
    return joined(operands.subList(0, half), link)
        .flatMap(left -> right.map(text -> "(" + left + link + text + ")"));
  }

  /** One side of a comparison between a column and a constant. */
  private Optional<String> side(ResolvedExpression own, ResolvedExpression other) {
    if (own instanceof ValueLiteralExpression) {
      return literal((ValueLiteralExpression) own, other.getOutputDataType().getLogicalType());
    }
    return column(own).filter(name -> other instanceof ValueLiteralExpression);
  }

  private Optional<String> column(ResolvedExpression expression) {
    return Optional.of(expression)
        .filter(FieldReferenceExpression.class::isInstance)
        .map(field -> ((FieldReferenceExpression) field).getName())
        .filter(columns.getFieldNames()::contains)
        .map(EncodingUtils::escapeIdentifier);
  }

  private static Optional<String> literal(ValueLiteralExpression value, LogicalType column) {
    LogicalType type = value.getOutputDataType().getLogicalType();
    if (column.is(LogicalTypeFamily.EXACT_NUMERIC) && type.is(LogicalTypeFamily.EXACT_NUMERIC)) {
      return value.getValueAs(Number.class).map(n -> new BigDecimal(n.toString()).toPlainString());
    } else if (column.is(LogicalTypeRoot.VARCHAR)) {
      return value.getValueAs(String.class).map(s -> "'" + s.replace("'", "''") + "'");
    } else if (column.is(LogicalTypeRoot.DATE) && type.is(LogicalTypeRoot.DATE)) {
      return value.getValueAs(LocalDate.class).map(date -> "DATE '" + date + "'");
    } else if (column.is(LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE)) {
      return value
          .getValueAs(LocalDateTime.class)
          .filter(time -> time.getNano() % 1000 == 0)
          .map(DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS")::format)
          .map(time -> "TIMESTAMP '" + time + "'");
    }
    return Optional.empty();
  }
}
