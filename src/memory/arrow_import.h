#pragma once

#include <vector>

#include "core/arrays.h"
#include "core/change_batch.h"

// Arrow has many layouts for each kind of value, and the engine has one.
namespace tailrace::memory {

/// `names`, if there are any, replace the columns' own.
Schema ImportSchema(const arrow::Schema& schema, const Names& names);

/// Validates the rows, and gives them in the layouts of `schema` and in batches of a usual size.
std::vector<ChangeBatch> ImportRows(const RecordBatchPtr& rows, const Schema& schema);

}  // namespace tailrace::memory
