#include "postgres/client/rows.h"

#include <libpq-fe.h>

#include "postgres/codec/array.h"

namespace tailrace::postgres {

std::string Rows::Row::Text() {
  const Cell cell = rows_.At(index_, column_++);
  return cell.has_value() ? std::string(cell.bytes()) : "";
}

Names Rows::Row::List() {
  const std::string text = Text();
  if (text.empty()) return {};
  ArrayElements array;
  array.AppendText(text, ',');
  Names items;
  for (const Cell& item : array.cells()) items.emplace_back(item.has_value() ? item.bytes() : "");
  return items;
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

Cell Rows::At(int row, int column) const {
  const PGresult* const result = result_.get();
  if (row >= size() || column >= PQnfields(result)) FailMalformed("too short an answer");
  if (PQgetisnull(result, row, column) != 0) return {};
  return {PQgetvalue(result, row, column), PQgetlength(result, row, column)};
}

void Rows::CopyRow(int row, std::span<Cell> cells) const {
  const PGresult* const result = result_.get();
  for (int column = 0; column < std::ssize(cells); ++column) {
    const int size = PQgetlength(result, row, column);
    const bool is_null = size == 0 && PQgetisnull(result, row, column) != 0;
    cells[column] = is_null ? Cell() : Cell{PQgetvalue(result, row, column), size};
  }
}

Oid Rows::TypeOf(int column) const { return PQftype(result_.get(), column); }

}  // namespace tailrace::postgres
