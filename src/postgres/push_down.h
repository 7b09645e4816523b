#pragma once

#include <span>
#include <vector>

#include "postgres/table_read.h"

namespace tailrace::postgres {

/// Which comparisons of text the server can make by bytes, as tailrace does.
enum class TextComparisons : uint8_t { kNone, kEquality, kAll };

/// PostgreSQL can make all, if its bytes are UTF-8.
inline TextComparisons TextComparisonsOf(const Connection& connection) {
  return connection.is_utf8() ? TextComparisons::kAll : TextComparisons::kNone;
}

/// Null unless the expression is just one of `columns`, and that is not metadata.
const WireColumn* PhysicalColumnOf(const Expression& expression,
                                   std::span<const BoundColumn> columns);

/// The conditions that mean the same on the server as here, in SQL; the others are left out. Only
/// `columns` may be named.
Names TranslateFilters(const std::vector<Expression>& filters, std::span<const BoundColumn> columns,
                       TextComparisons text);

}  // namespace tailrace::postgres
