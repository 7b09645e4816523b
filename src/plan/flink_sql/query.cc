#include "plan/flink_sql/query.h"

#include <array>
#include <map>
#include <utility>

#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "plan/explain.h"
#include "plan/flink_sql/formula.h"
#include "plan/flink_sql/held_rows.h"
#include "plan/flink_sql/relation.h"
#include "plan/flink_sql/updates.h"
#include "plan/stateful_properties.h"

namespace tailrace::flink_sql {
namespace {

FormulaWriter::ColumnSpeller Within(std::string table) {
  return [table = std::move(table)](std::string_view name) {
    return fmt::format("{}.{}", table, SpellName(name));
  };
}

Names Without(Names names, const Names& unwanted) {
  std::erase_if(names, [&](const std::string& name) { return Contains(unwanted, name); });
  return names;
}

class QueryWriter {
 public:
  explicit QueryWriter(const QueryContext& context) : context_(context) {}

  std::string Query(const Plan& plan, Retractions needed, const Names& sink_key) && {
    const Relation result = Write(plan, needed);
    // If Flink sees that the sink's key is the rows', it leaves out the first half of each update
    // even before a filter. So the key is passed through a list, which it cannot see through.
    const bool hides_key = !sink_key.empty() && Updates(plan) && MayDropUpdates(plan);
    Selection columns;
    for (const std::string& name : NamesOf(plan->output.schema)) {
      const bool is_hidden = hides_key && name == sink_key.front();
      columns.Add(is_hidden ? fmt::format("ARRAY[{}][1]", SpellName(name)) : SpellName(name), name);
    }
    return fmt::format("{}SELECT {} FROM {}", with_.ToString(), Join(columns.items), result.name);
  }

 private:
  Relation Write(const Plan& plan, Retractions needed) {
    const std::pair version(plan.get(), needed);
    if (const auto known = written_.find(version); known != written_.end()) return known->second;
    return written_[version] =
               std::visit([&](const auto& step) { return Write(step, *plan, needed); }, plan->step);
  }

  Relation Where(const Relation& input, const std::string& condition, const Names& dropped = {}) {
    return with_.Select(Selection(Without(input.columns, dropped)),
                        fmt::format("{} WHERE {}", input.name, condition), input.key);
  }

  FormulaWriter Over(const Plan& plan) const { return {plan->output.schema, context_.zone}; }

  bool Updates(const Plan& plan) const { return UpdatesOnFlink(plan, context_.is_batch); }

  void CheckIsRepeatable(const Expression& expression, const Plan& input) const {
    if (IsDeterministic(expression) || !Updates(input)) return;
    Refuse(fmt::format("{} in this step, as a retraction would get another value than its row",
                       expression.ToString()),
           "Compute it first, with with_column().");
  }

  // Flink looks a retraction up again, and computes it again. To cancel what the row really gave,
  // the rows are grouped by what identifies them: when a group's last row is retracted, Flink takes
  // back the group's earlier result, whatever the retraction holds, and forgets it.

  /// What a step that remembers needs of its input.
  static Retractions BelowMemory(const PlanNode& node, Retractions needed) {
    const StreamProperties& input = node.input->output;
    if (input.starts_mid_history && needed != Retractions::kExact) {
      Refuse(fmt::format("the step '{}' on a stream that starts mid-history, as it would drop the "
                         "retractions of earlier rows",
                         Headline(node)),
             "Read with binlog_startup_mode='INITIAL'.");
    }
    const bool is_plain = !input.starts_mid_history && input.event_columns.empty();
    return is_plain && IsOrderedByKey(node.input) ? Retractions::kByKey : Retractions::kExact;
  }

  Relation KeepLastRows(const Relation& input) {
    const std::string last = context_.catalog.AddFunction(Memory::kLastValue);
    Selection row(input.key);
    for (const std::string& name : Without(input.columns, input.key)) {
      row.Add(fmt::format("{}({})", last, SpellName(name)), name);
    }
    return with_.Select(row, fmt::format("{} GROUP BY {}", input.name, SpellNames(input.key)),
                        input.key);
  }

  Relation KeepLists(const Relation& input, const Names& identity, Memory memory) {
    const std::string rest = SpellNames(Without(input.columns, identity));
    Selection lists(identity);
    const std::string list = lists.Add(
        fmt::format("{}(ROW({}))", context_.catalog.AddFunction(memory), rest), Own("rows"));
    const Relation grouped =
        with_.Select(lists, fmt::format("{} GROUP BY {}", input.name, SpellNames(identity)));
    return with_.Select(Selection(input.columns),
                        fmt::format("{} CROSS JOIN UNNEST({}) AS r({})", grouped.name, list, rest));
  }

  /// `input` has one row for each of the step's, and `stable` are its columns that did not vary.
  Relation Remember(const Relation& input, const Names& stable) {
    return input.key.empty() ? KeepLists(input, stable, Memory::kLiveRows) : KeepLastRows(input);
  }

  Relation Write(const ReadStep& read, const PlanNode& node, Retractions needed) {
    const StreamProperties& stream = node.output;
    if (const auto* held = dynamic_cast<const HeldRows*>(read.source.get()))
      return WriteHeldRows(held->rows(), stream.schema, context_.zone, with_);
    Relation table{context_.catalog.AddSource(*read.source), NamesOf(stream.schema), stream.key};
    const bool is_exact = needed == Retractions::kExact;
    if (stream.change_mode == ChangeMode::kUpsert && stream.starts_mid_history && !is_exact) {
      Refuse(
          "an UPSERT stream that starts mid-history into a table, as it would drop the "
          "deletions of earlier rows",
          "Read with binlog_change_log_mode='ALL', or with binlog_startup_mode='INITIAL'.");
    }
    // Flink itself keeps the last row of each key of an upsert stream.
    const bool is_flawed = stream.change_mode == ChangeMode::kRetract &&
                           (stream.starts_mid_history || !stream.event_columns.empty());
    if (!is_flawed || !is_exact) return table;
    if (table.key.empty()) {
      Refuse(
          "this plan on a stream with no key that starts mid-history, or that has the binlog's "
          "metadata columns",
          "Declare the table's primary_key.");
    }
    return KeepLastRows(table);
  }

  Relation Write(const FilterStep& filter, const PlanNode& node, Retractions needed) {
    CheckIsRepeatable(filter.predicate, node.input);
    const Relation input = Write(node.input, std::max(needed, Retractions::kWhole));
    return Where(input, Over(node.input).WriteCondition(filter.predicate));
  }

  Relation Write(const ProjectStep& project, const PlanNode& node, Retractions needed) {
    const bool remembers = needed != Retractions::kByKey && Updates(node.input) &&
                           !std::ranges::all_of(project.columns, IsDeterministic);
    const Relation input = Write(node.input, remembers ? BelowMemory(node, needed) : needed);
    const FormulaWriter formulas = Over(node.input);
    Selection selection;
    for (size_t i = 0; const Expression& column : project.columns) {
      const auto& [name, type] = node.output.schema[i++];
      const std::string sql = formulas.Write(column);
      // Flink pads the shorter of two constants that meet, as it takes them for CHAR.
      selection.Add(sql.starts_with('\'') ? SpellCast(sql, type) : sql, name);
    }
    // What identifies a row goes on, for any step that remembers. Flink drops it if there is none.
    const bool keeps_all = remembers && input.key.empty();
    Names identity;
    for (const std::string& name : keeps_all ? input.columns : input.key) {
      const bool is_kept = Contains(selection.items, SpellName(name));
      identity.push_back(is_kept ? name : Own("key", identity.size()));
      if (!is_kept && Updates(node.input)) selection.Add(SpellName(name), identity.back());
    }
    const bool has_key = !keeps_all && Updates(node.input);
    const Relation output = with_.Select(selection, input.name, has_key ? identity : Names());
    return remembers ? Remember(output, identity) : output;
  }

  Relation Write(const LimitStep& limit, const PlanNode& node, Retractions /*needed*/) {
    if (!node.input->output.bounded) {
      Refuse("limit() on an endless stream, as its job would never end", "Read with binlog=False.");
    }
    const Relation input = Write(node.input, Retractions::kExact);
    return with_.Select(Selection(NamesOf(node.output.schema)),
                        fmt::format("{} LIMIT {}", input.name, limit.count));
  }

  Relation Write(const LookupStep& lookup, const PlanNode& node, Retractions needed) {
    const bool is_left = lookup.type == JoinType::kLeft;
    const bool keeps_key = needed == Retractions::kByKey && is_left && lookup.is_unique();
    const bool remembers = Updates(node.input) && !keeps_key;
    const Relation input = Write(node.input, remembers ? BelowMemory(node, needed) : needed);
    if (!remembers) return LookUp(lookup, node, input, is_left);

    // Each retraction must come through, though its row may have no match any more.
    Relation rows = LookUp(lookup, node, input, /*keeps_misses=*/true);
    if (lookup.is_unique()) {
      rows = Remember(rows, input.columns);
    } else if (!input.key.empty() || !node.input->output.key.empty()) {
      rows = KeepLists(rows, input.key.empty() ? input.columns : input.key, Memory::kLastMatches);
    } else {
      Refuse("a lookup with several matches for each row of an updating stream that has no key",
             "Declare the primary_key of both tables.");
    }
    return is_left ? rows : Where(rows, SpellName(Own("found")), {Own("found")});
  }

  Relation LookUp(const LookupStep& lookup, const PlanNode& node, const Relation& input,
                  bool keeps_misses) {
    const DimensionView& view = lookup.view;
    const Schema& left = node.input->output.schema;
    const FormulaWriter over_input = Over(node.input);
    const FormulaWriter over_table(view.request.columns, context_.zone, Within("d"));
    if (dynamic_cast<const HeldRows*>(lookup.source.get()) != nullptr)
      Refuse("a lookup in rows from memory", "Use join().");
    const std::string table = context_.catalog.AddDimension(*lookup.source);

    // Flink looks up only by columns that have the key's own types.
    Selection probes(input.columns);
    Names conditions;
    for (size_t i = 0; const std::string& name : view.request.key) {
      const DataType type = FieldOf(view.request.columns, name).type.Nullable();
      const Expression probe = ResolveBeside(lookup.probes[i], type, left, context_.zone);
      const std::string fitted = over_input.WriteAs(probe, type);
      const bool may_change = CommonType(over_input.TypeOf(probe), type) != type;
      const std::string sql = may_change ? fmt::format("CASE WHEN {0} = {1} THEN {0} END",
                                                       "TRY_" + fitted, over_input.Write(probe))
                                         : fitted;
      conditions.push_back(
          fmt::format("d.{} = l.{}", SpellName(name), probes.Add(sql, Own("probe", i++))));
    }
    const std::string now = probes.Add("PROCTIME()", Own("now"));
    for (const Expression& filter : view.request.filters) {
      conditions.push_back(over_table.WriteCondition(filter));
    }

    const std::string found = fmt::format("d.{} IS NOT NULL", SpellName(view.request.key.front()));
    Selection joined;
    std::map<std::string, std::string, std::less<>> definitions;
    for (const std::string& name : Without(input.columns, {Own("found")})) {
      joined.Add(definitions[name] = Within("l")(name), name);
    }
    for (size_t i = 0; const Expression& column : view.columns) {
      const std::string& name = view.schema[i++].name;
      const std::string& sql = definitions[name] = over_table.Write(column);
      const bool is_padded = As<ColumnRef>(column) != nullptr || !keeps_misses;
      joined.Add(is_padded ? sql : fmt::format("CASE WHEN {} THEN {} END", found, sql), name);
    }
    if (keeps_misses) joined.Add(found, Own("found"));
    if (lookup.condition) {
      const auto defined = [&](std::string_view name) { return definitions.find(name)->second; };
      conditions.push_back(FormulaWriter(node.output.schema, context_.zone, defined)
                               .WriteCondition(*lookup.condition));
    }
    return with_.Select(
        joined,
        fmt::format("{} AS l {}JOIN {} FOR SYSTEM_TIME AS OF l.{} AS d\n  ON {}",
                    with_.Select(probes, input.name).name, keeps_misses ? "LEFT " : "", table, now,
                    Join(conditions, " AND ")),
        lookup.is_unique() ? input.key : Names());
  }

  static std::string SpellAggregate(const Call& call, const std::string& operand,
                                    const DataType& type) {
    const bool is_sum0 = call.function == Function::kSum0;
    const std::string sql = FormatCall(is_sum0 ? Function::kSum : call.function,
                                       {(call.distinct ? "DISTINCT " : "") + operand});
    return is_sum0 ? fmt::format("COALESCE({}, {})", sql, SpellCast("0", type)) : sql;
  }

  Relation Write(const AggregateStep& aggregate, const PlanNode& node, Retractions /*needed*/) {
    const Relation input = Write(node.input, Retractions::kExact);
    const FormulaWriter formulas = Over(node.input);
    const Names& key = node.output.key;
    Selection operands;
    Names nulls;
    const auto add = [&](const Expression& operand, const std::string& name) {
      CheckIsRepeatable(operand, node.input);
      nulls.push_back(SpellCast("NULL", formulas.TypeOf(operand)));
      return operands.Add(formulas.Write(operand), name);
    };
    for (size_t i = 0; i < key.size(); ++i) add(aggregate.keys[i], key[i]);
    Selection results(key);
    // Flink would drop the one group of all rows while there are none, so a row of NULLs joins it.
    const bool is_padded = key.empty() && !context_.is_batch;
    for (size_t i = 0; const Expression& named : aggregate.aggregates) {
      const Call& call = *As<Call>(named);
      const auto& [name, type] = node.output.schema[key.size() + i];
      const std::string operand =
          add(call.arguments.empty() ? Expression(true) : call.arguments[0], Own("value", i++));
      results.Add(SpellAggregate(call, operand, type), name);
    }

    const Relation rows = with_.Select(
        operands, input.name + (is_padded ? "\n  UNION ALL SELECT " + Join(nulls) : ""));
    // In batch mode, Flink's own way to join two single rows mixes up the sides. A limit hides it.
    if (key.empty())
      return with_.Select(results, rows.name + (context_.is_batch ? " LIMIT 1" : ""));
    // To Flink, a GROUP BY updates its rows even if it has no aggregate.
    if (aggregate.aggregates.empty() && !Updates(node.input) && !context_.is_batch)
      return KeepFirstRows(Selection(key), rows, key, "PROCTIME()");
    return with_.Select(results, fmt::format("{} GROUP BY {}", rows.name, SpellNames(key)), key);
  }

  Relation KeepFirstRows(Selection columns, const Relation& input, const Names& key,
                         const std::string& order) {
    const std::string rank = columns.Add(
        fmt::format("ROW_NUMBER() OVER (PARTITION BY {} ORDER BY {})", SpellNames(key), order),
        Own("rank"));
    return Where(with_.Select(columns, input.name, key), rank + " = 1", {Own("rank")});
  }

  Relation Write(const DeduplicateStep& step, const PlanNode& node, Retractions /*needed*/) {
    const Relation input = Write(node.input, Retractions::kExact);
    const Selection columns(NamesOf(node.output.schema));
    Selection sortable = columns;
    Names order;
    for (const auto& [value, descending, nulls_first] : step.order) {
      CheckIsRepeatable(value, node.input);
      const std::string sql = Over(node.input).Write(value);
      // To Flink, NULL is always the lowest value.
      if (nulls_first == descending) {
        order.push_back(sortable.Add(sql + " IS NULL", Own("order", order.size())) +
                        (descending ? " DESC" : ""));
      }
      order.push_back(sortable.Add(sql, Own("order", order.size())) + (descending ? " DESC" : ""));
    }
    if (!order.empty())
      return KeepFirstRows(columns, with_.Select(sortable, input.name), step.key, Join(order));

    const bool is_held = dynamic_cast<const HeldRows*>(ReadOf(node.input).source.get()) != nullptr;
    if (Updates(node.input) || is_held) {
      Refuse(
          "drop_duplicates() by the order of arrival on an updating stream, or on rows from memory",
          "Pass order_by.");
    }
    // A scan has no order, so any row is its first.
    const std::string arrival = context_.is_batch ? SpellName(step.key.front()) : "PROCTIME()";
    return KeepFirstRows(columns, input, step.key, arrival + (step.prefers_later ? " DESC" : ""));
  }

  /// One input of a join, with a column for each of its keys.
  Relation WriteSide(const Plan& plan, const JoinStep& join, Expression JoinStep::Key::* operand,
                     std::string_view prefix) {
    const Relation input = Write(plan, Retractions::kExact);
    Selection side(NamesOf(plan->output.schema));
    for (size_t i = 0; const JoinStep::Key& key : join.keys) {
      side.Add(Over(plan).WriteAs(key.*operand, key.type), Own(prefix, i++));
    }
    return with_.Select(side, input.name);
  }

  Relation Write(const JoinStep& join, const PlanNode& node, Retractions /*needed*/) {
    const Relation left = WriteSide(node.input, join, &JoinStep::Key::left, "left");
    const Relation right = WriteSide(node.right, join, &JoinStep::Key::right, "right");
    const auto column = [&](std::string_view name) {
      return Within(Contains(join.left_columns, name) ? "l" : "r")(name);
    };
    Names conditions;
    for (size_t i = 0; i < join.keys.size(); ++i) {
      conditions.push_back(Within("l")(Own("left", i)) + " = " + Within("r")(Own("right", i)));
    }
    if (join.condition) {
      const Schema pair = PairSchema(join, node.input->output.schema, node.right->output.schema);
      conditions.push_back(
          FormulaWriter(pair, context_.zone, column).WriteCondition(*join.condition));
    }
    const std::string on = conditions.empty() ? "TRUE" : Join(conditions, " AND ");
    Selection output;
    for (const Field& field : node.output.schema) output.Add(column(field.name), field.name);
    if (!join.gives_pairs()) {
      return with_.Select(
          output,
          fmt::format("{} AS l\n  WHERE {}EXISTS (SELECT 1 FROM {} AS r WHERE {})", left.name,
                      join.type == JoinType::kAnti ? "NOT " : "", right.name, on));
    }
    constexpr std::array kKinds{"INNER", "LEFT", "RIGHT", "FULL"};
    return with_.Select(output,
                        fmt::format("{} AS l {} JOIN {} AS r\n  ON {}", left.name,
                                    kKinds.at(static_cast<size_t>(join.type)), right.name, on));
  }

  Relation Write(UnionStep /*step*/, const PlanNode& node, Retractions needed) {
    const Relation left = Write(node.input, std::max(needed, Retractions::kWhole));
    const Relation right = Write(node.right, std::max(needed, Retractions::kWhole));
    const Names columns = NamesOf(node.output.schema);
    return with_.Select(Selection(columns),
                        fmt::format("{}\n  UNION ALL SELECT {} FROM {}", left.name,
                                    SpellNames(columns), right.name));
  }

  static Relation Write(const FunctionStep& call, const PlanNode& /*node*/,
                        Retractions /*needed*/) {
    Refuse(fmt::format("the function {}, which lives in this process", call.name),
           "Write it as an expression, or set execution.target to local.");
  }

  static Relation Write(const auto& /*step*/, const PlanNode& node, Retractions /*needed*/) {
    Refuse(fmt::format("the step '{}'", Headline(node)), "Set execution.target to local.");
  }

  const QueryContext& context_;
  WithClause with_;
  std::map<std::pair<const PlanNode*, Retractions>, Relation> written_;
};

}  // namespace

std::string WriteQuery(const Plan& plan, Retractions needed, const Names& sink_key,
                       const QueryContext& context) {
  return QueryWriter(context).Query(plan, needed, sink_key);
}

}  // namespace tailrace::flink_sql
