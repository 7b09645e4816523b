#pragma once

#include <span>
#include <string>
#include <vector>

#include "postgres/table_read.h"

namespace tailrace::postgres {

/// The conditions that mean the same on the server as here, in SQL; the others are left out. Only
/// `columns` may be named. Text is compared only in a database whose encoding is UTF-8.
Names TranslateFilters(const std::vector<Expression>& filters, std::span<const BoundColumn> columns,
                       bool is_utf8);

}  // namespace tailrace::postgres
