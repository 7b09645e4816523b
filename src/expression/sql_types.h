#pragma once

#include <optional>
#include <vector>

#include "expression/sql_cursor.h"
#include "tailrace/data_type.h"

// Types, as Flink's SQL spells them.
namespace tailrace::sql {

struct TypeName {
  DataType type;
  /// Of a VARCHAR(n) or VARBINARY(n), or of one within the type. No DataType holds it.
  std::optional<int> max_length = std::nullopt;
};

TypeName TakeType(Cursor& cursor);

/// The number in "(3)", or the two in "(10, 2)", if they are there.
std::vector<int> TakeSizes(Cursor& cursor);

}  // namespace tailrace::sql
