#pragma once

#include <cstdint>
#include <vector>

#include "core/arrays.h"
#include "core/change_batch.h"
#include "maxcompute/types.h"

namespace tailrace::maxcompute {

/// The table's columns, and then those in which an upsert's record says what to do with them.
std::vector<Column> WithUpsertColumns(std::vector<Column> columns);

/// Adds the values of those. Given the `column_ids`, a record updates only what is not NULL in it.
void AddUpsertValues(const ChangeBatch& changes, const std::vector<int64_t>& column_ids,
                     arrow::ArrayVector& arrays);

}  // namespace tailrace::maxcompute
