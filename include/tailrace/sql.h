#pragma once

#include <string_view>

#include "tailrace/export.h"
#include "tailrace/expression.h"

namespace tailrace {

/// Parses an expression in Flink's SQL, such as "amount > 100 AND buyer IS NOT NULL". Names are
/// case-sensitive, and may stand in backticks or double quotes. An error points at its position.
TAILRACE_EXPORT Expression ParseSql(std::string_view text);

}  // namespace tailrace
