#pragma once

#include <optional>
#include <string>

#include "expression/sql_cursor.h"
#include "tailrace/expression.h"

// Constants and units in SQL.
namespace tailrace::sql {

/// Takes a constant or an interval, if one comes next.
std::optional<Expression> TakeLiteral(Cursor& cursor);

/// In capitals and in the singular.
std::string TakeUnit(Cursor& cursor);

}  // namespace tailrace::sql
