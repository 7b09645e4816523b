#pragma once

#include <span>
#include <string>

#include "postgres/client/statement.h"
#include "postgres/codec/value_fitter.h"
#include "postgres/table.h"

// Values reach the server only as parameters, through these functions.
namespace tailrace::postgres {

/// A column of a table, to which a frame's values are sent as keys or to be stored.
struct SentColumn {
  /// Throws if the table has no such column, or the field's type does not go into it.
  static SentColumn Bind(const Table& table, const Field& field, const FitRules& rules);

  std::string Quoted() const { return QuoteIdentifier(stored.name); }

  /// True if two fitted values are equal on the server only when they are the same here.
  bool has_one_spelling() const { return fit.has_one_spelling() && !stored.is_loosely_collated; }

  /// Each adds fitted values to the statement, and gives the SQL for them.
  std::string AddValue(const arrow::Array& values, int64_t row, Statement& statement) const;
  std::string AddAsRows(const arrow::Array& values, Statement& statement) const;
  /// Not for a column of arrays.
  std::string AddAsArray(const arrow::Array& values, Statement& statement) const;

  Column stored;
  ValueFitter fit;
};

/// Some columns, and their fitted values.
struct SentRows {
  int64_t size() const;
  /// Quoted, and separated by commas.
  std::string NameList() const;
  bool is_binary() const;
  /// As a COPY with `kCsvOptions` reads them.
  std::string EncodeCsv() const;

  /// "SELECT ..." of the rows, with one parameter for each column.
  std::string AddAsQuery(Statement& statement) const;
  /// "VALUES ...", with one for each value.
  std::string AddAsValues(Statement& statement) const;

  /// A condition that holds where the columns equal one of the rows.
  std::string AddAsSet(Statement& statement) const;
  /// The same for one row, with one parameter for each value.
  std::string AddAsMatch(int64_t row, Statement& statement) const;

  std::vector<const SentColumn*> columns;
  arrow::ArrayVector values;
};

}  // namespace tailrace::postgres
