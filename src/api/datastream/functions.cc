#include "api/datastream/functions.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <mutex>

#include "api/datastream/rows.h"
#include "core/arrow_bridge.h"
#include "core/option_reader.h"
#include "core/schema.h"
#include "expression/evaluator.h"
#include "expression/resolve.h"

namespace tailrace::datastream {
namespace {

using Callable = decltype(FunctionStep::function);

/// Several jobs, or two branches of one, may share the user's one function.
Callable OneCallAtATime(Callable function) {
  return [mutex = std::make_shared<std::mutex>(),
          shared = std::make_shared<Callable>(std::move(function))](const ChangeBatch& rows) {
    const std::scoped_lock lock(*mutex);
    return (*shared)(rows);
  };
}

/// `name`, with as many primes as set it apart from the step's other columns.
std::string AddResult(FunctionStep& step, const Schema& input, std::string name, DataType type) {
  while (Contains(NamesOf(input), name) || Contains(NamesOf(step.results), name)) name += '\'';
  step.results.push_back({name, std::move(type)});
  return name;
}

void CheckCount(std::string_view step, int64_t given, const ChangeBatch& input) {
  Require(given == input.num_rows(), "{} needs one result for each row, and got {} for {}.", step,
          given, input.num_rows());
}

ChangeBatch BatchOf(const Schema& schema, int64_t rows, arrow::ArrayVector columns = {}) {
  return ChangeBatch(arrow::RecordBatch::Make(ToArrow(schema), rows, std::move(columns)));
}

}  // namespace

Plan PlanSelect(Plan input, const Names& columns) {
  ProjectStep project;
  for (const std::string& name : columns) project.columns.push_back(Col(name));
  return Extend(std::move(input), std::move(project));
}

Plan PlanMap(const Plan& input, const Names& kept, const Schema& computed, BatchFunction function) {
  Require(!computed.empty(), "Map needs a column to compute. Select keeps columns as they are.");
  const Schema& schema = input->output.schema;
  FunctionStep step{"Map", NamesOf(schema)};
  ProjectStep project;
  for (const std::string& name : kept) {
    IndexOf(schema, name);
    project.columns.push_back(Col(name));
  }
  for (const auto& [name, type] : computed) {
    project.columns.push_back(Col(AddResult(step, schema, name, type)).Alias(name));
  }
  step.function = OneCallAtATime([schema, computed, map = std::move(function)](const auto& rows) {
    BatchCollector collector(computed);
    map(ViewOf(rows, schema), collector);
    const std::vector<ChangeBatch> parts = collector.Finish();
    if (parts.empty()) CheckCount("MapBatches", 0, rows);
    ChangeBatch results = ChangeBatch::Concatenate(parts);
    CheckCount("MapBatches", results.num_rows(), rows);
    Require(results.inserts_only(), "MapBatches cannot set a row's kind; each keeps its own.");
    return results;
  });
  return Extend(Extend(input, std::move(step)), std::move(project));
}

Plan PlanFilter(const Plan& input, BatchPredicate predicate) {
  const Schema& schema = input->output.schema;
  FunctionStep step{"Predicate", NamesOf(schema)};
  const std::string passes = AddResult(step, schema, "passes", DataType::Bool());
  step.function = OneCallAtATime(
      [schema, results = step.results, judge = std::move(predicate)](const ChangeBatch& rows) {
        const std::vector<bool> verdicts = judge(ViewOf(rows, schema));
        CheckCount("FilterBatches", std::ssize(verdicts), rows);
        arrow::BooleanBuilder builder;
        Check(builder.AppendValues(verdicts));
        return BatchOf(results, rows.num_rows(), {Unwrap(builder.Finish())});
      });
  return PlanSelect(Extend(Extend(input, std::move(step)), FilterStep{Col(passes)}),
                    NamesOf(schema));
}

Plan PlanNullValues(const Plan& input, const Names& columns, const std::set<std::string>& texts) {
  const Schema& schema = input->output.schema;
  FunctionStep step{.name = "Read as NULL", .is_pure = true};
  ProjectStep project;
  Schema arguments;
  for (const auto& [name, type] : schema) {
    const bool is_replaced = Contains(columns, name) && FamilyOf(type) == TypeFamily::kText &&
                             type.nullable() && !Contains(input->output.event_columns, name);
    if (is_replaced) arguments.push_back({name, type});
    project.columns.push_back(
        Col(is_replaced ? AddResult(step, schema, name, type) : name).Alias(name));
  }
  Require(!arguments.empty(), "null_values apply to nullable text columns, and there is none.");
  step.arguments = NamesOf(arguments);
  std::vector<Evaluator> tests;
  for (const std::string& name : step.arguments) {
    const Expression listed = Col(name).In(std::vector<Expression>(texts.begin(), texts.end()));
    tests.push_back(Compile(Resolve(listed, arguments, TimeZone()), arguments));
  }
  step.function = [tests, results = step.results](const ChangeBatch& changes) {
    arrow::ArrayVector values = changes.rows()->columns();
    for (size_t i = 0; i < values.size(); ++i) {
      const auto null = arrow::MakeNullScalar(values[i]->type());
      values[i] = CallKernel("if_else", {tests[i](*changes.rows()), null, values[i]}).make_array();
    }
    return BatchOf(results, changes.num_rows(), std::move(values));
  };
  return Extend(Extend(input, std::move(step)), std::move(project));
}

Plan PlanDeclared(Plan input, const Schema& declared) {
  Schema checked;
  for (const auto& [name, type] : declared) {
    const DataType& given = FieldOf(input->output.schema, name).type;
    if (given.Nullable() != type.Nullable()) {
      Fail(ErrorKind::kInvalidType,
           "The column '{}' is {} in the stream, and {} in the sink's schema. Declare the two "
           "alike.",
           name, given.Nullable().ToString(), type.Nullable().ToString());
    }
    if (given.nullable() && !type.nullable()) checked.push_back({name, type});
  }
  input = PlanSelect(std::move(input), NamesOf(declared));
  if (checked.empty()) return input;
  const auto check = [checked](const ChangeBatch& rows) {
    CheckNotNull(rows, checked);
    return BatchOf({}, rows.num_rows());
  };
  return Extend(std::move(input), FunctionStep{"Check NOT NULL", NamesOf(checked), {}, check});
}

}  // namespace tailrace::datastream
