#include "plan/flink_sql/held_rows.h"

#include <arrow/record_batch.h>

#include <utility>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "plan/flink_sql/spelling.h"

namespace tailrace::flink_sql {
namespace {

/// Flink's time to compile constants grows with the square of their number.
constexpr size_t kMostHeldValues = 1000;
constexpr std::string_view kLoadFirst =
    "Write them to a table first, with execution.target set to local.";

bool HoldsMapOrStruct(const Field& field) {
  return field.type.id() == DataType::Id::kList ? HoldsMapOrStruct(field.type.children().front())
                                                : FamilyOf(field.type) == TypeFamily::kNested;
}

size_t CountValues(const Value& value) {
  size_t count = 1;
  if (const auto* list = std::get_if<std::vector<Value>>(&value)) {
    for (const Value& item : *list) count += CountValues(item);
  }
  return count;
}

}  // namespace

// As one constant list: Flink would plan each row of a VALUES as a query of its own.
Relation WriteHeldRows(const std::vector<ChangeBatch>& batches, const Schema& schema,
                       const TimeZone& zone, WithClause& with) {
  if (const auto field = std::ranges::find_if(schema, HoldsMapOrStruct); field != schema.end()) {
    Refuse(fmt::format("rows from memory with a map or a struct, as in '{}'", field->name),
           kLoadFirst);
  }
  Names rows;
  size_t values = 0;
  for (const ChangeBatch& batch : batches) {
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      Struct cells;
      for (int i = 0; const Field& field : schema) {
        cells.fields.emplace_back(field.name, ValueAt(*batch.rows()->column(i++), row));
        values += CountValues(cells.fields.back().second);
      }
      if (values > kMostHeldValues)
        Refuse(fmt::format("more than {} values from memory", kMostHeldValues), kLoadFirst);
      rows.push_back(SpellConstant(std::move(cells), DataType::Struct(schema), zone));
    }
  }
  Selection columns;
  for (const auto& [name, type] : schema) {
    columns.Add(rows.empty() ? SpellCast("NULL", type) : SpellName(name), name);
  }
  if (rows.empty()) return with.Select(columns, "(VALUES (0)) WHERE FALSE");
  return with.Select(
      columns,
      fmt::format("(VALUES (0)) AS l({}) CROSS JOIN UNNEST(ARRAY[\n    {}]) "
                  "AS r({})",
                  SpellName(Own("one")), Join(rows, ",\n    "), SpellNames(columns.columns)));
}

}  // namespace tailrace::flink_sql
