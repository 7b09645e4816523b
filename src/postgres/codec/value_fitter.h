#pragma once

#include <optional>

#include "core/arrays.h"
#include "core/calendar.h"
#include "postgres/codec/pg_type.h"

namespace tailrace::postgres {

struct FitRules {
  TimeZone zone;
  /// These two alter values, and so are only ever asked for.
  bool rounds = false;
  bool strips_nul = false;
};

/// Converts values to what a column stores, and refuses those that the server would alter in
/// silence. What it cannot judge, it leaves as text for the server to parse.
class ValueFitter {
 public:
  /// Nothing if no value of `source` belongs in such a column.
  static std::optional<ValueFitter> Make(const DataType& source, const PgType& column,
                                         const FitRules& rules);

  /// Throws an error of kind kData, whose message completes "The value cannot be stored: ...".
  ArrayPtr operator()(const ArrayPtr& values) const { return fit_(values); }

  /// Of the fitted values.
  const DataType& type() const { return type_; }
  /// True if they can be sent in binary format.
  bool is_binary() const { return is_binary_; }
  /// True if two of them are equal on the server only when they are the same here.
  bool has_one_spelling() const { return has_one_spelling_; }

 private:
  ValueFitter(DataType type, std::function<ArrayPtr(const ArrayPtr&)> fit, const PgType& column);

  DataType type_;
  std::function<ArrayPtr(const ArrayPtr&)> fit_;
  bool is_binary_;
  bool has_one_spelling_;
};

}  // namespace tailrace::postgres
