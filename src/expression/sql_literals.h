#pragma once

#include <optional>
#include <string>

#include "expression/sql_cursor.h"
#include "tailrace/expression.h"

// The parts of SQL that hold no expression: constants, types and units.
namespace tailrace::sql {

/// Takes a constant or an interval, if one comes next.
std::optional<Expression> TakeLiteral(Cursor& cursor);

struct TypeName {
  DataType type;
  /// Of a VARCHAR(n).
  std::optional<int> max_length = std::nullopt;
};

TypeName TakeType(Cursor& cursor);

/// In capitals and in the singular.
std::string TakeUnit(Cursor& cursor);

}  // namespace tailrace::sql
