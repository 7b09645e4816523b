#include "postgres/sent_column.h"

#include <arrow/array.h>

#include "core/fail.h"
#include "postgres/codec/encoder.h"

namespace tailrace::postgres {

SentColumn SentColumn::Bind(const Table& table, const Field& field, const FitRules& rules) {
  const Column& column = table.ColumnNamed(field.name);
  auto fit = ValueFitter::Make(field.type, column.type, rules);
  if (!fit) {
    Fail(ErrorKind::kSchema,
         "The column '{}' of {} is {}, which cannot take {}. Give it {}, or text.", field.name,
         table.label(), column.type.name, field.type.Nullable().ToString(),
         InferType(column.type).ToString());
  }
  return {column, *std::move(fit)};
}

// The casts name no length or precision, as those would cut a value where storing it refuses to.

std::string SentColumn::AddValue(const arrow::Array& values, int64_t row,
                                 Statement& statement) const {
  return fmt::format("{}::{}", statement.Add({EncodeText(values, fit.type(), row)}),
                     stored.base_type_name);
}

std::string SentColumn::AddAsArray(const arrow::Array& values, Statement& statement) const {
  const std::string array = statement.Add(
      fit.is_binary() ? Parameter{EncodeBinaryArray(values, stored.base_type_oid), Format::kBinary}
                      : Parameter{EncodeTextArray(values, fit.type(), stored.type.delimiter)});
  return fmt::format("{}::{}[]", array, stored.base_type_name);
}

std::string SentColumn::AddAsRows(const arrow::Array& values, Statement& statement) const {
  if (stored.type.dimensions == 0) return fmt::format("unnest({})", AddAsArray(values, statement));
  // There are no arrays of arrays.
  return fmt::format("unnest({}::text[])::{}",
                     statement.Add({EncodeTextArray(values, fit.type(), ',')}),
                     stored.base_type_name);
}

int64_t SentRows::size() const { return values.front()->length(); }

std::string SentRows::NameList() const {
  Names names;
  for (const SentColumn* column : columns) names.push_back(column->Quoted());
  return Join(names);
}

bool SentRows::is_binary() const {
  return std::ranges::all_of(columns,
                             [](const SentColumn* column) { return column->fit.is_binary(); });
}

std::string SentRows::EncodeCsv() const {
  std::vector<DataType> types;
  for (const SentColumn* column : columns) types.push_back(column->fit.type());
  return postgres::EncodeCsv(values, types);
}

std::string SentRows::AddAsQuery(Statement& statement) const {
  Names items;
  for (size_t i = 0; i < columns.size(); ++i)
    items.push_back(columns[i]->AddAsRows(*values[i], statement));
  return "SELECT " + Join(items);
}

std::string SentRows::AddAsValues(Statement& statement) const {
  Names rows;
  for (int64_t row = 0; row < size(); ++row) {
    Names items;
    for (size_t i = 0; i < columns.size(); ++i)
      items.push_back(columns[i]->AddValue(*values[i], row, statement));
    rows.push_back('(' + Join(items) + ')');
  }
  return "VALUES " + Join(rows);
}

std::string SentRows::AddAsSet(Statement& statement) const {
  if (columns.size() == 1 && columns[0]->stored.type.dimensions == 0) {
    return fmt::format("{} = ANY({})", NameList(), columns[0]->AddAsArray(*values[0], statement));
  }
  return fmt::format("({}) IN ({})", NameList(), AddAsQuery(statement));
}

std::string SentRows::AddAsMatch(int64_t row, Statement& statement) const {
  Names matches;
  for (size_t i = 0; i < columns.size(); ++i) {
    matches.push_back(fmt::format("{} = {}", columns[i]->Quoted(),
                                  columns[i]->AddValue(*values[i], row, statement)));
  }
  return Join(matches, " AND ");
}

}  // namespace tailrace::postgres
