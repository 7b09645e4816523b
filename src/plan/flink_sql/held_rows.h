#pragma once

#include <vector>

#include "core/calendar.h"
#include "core/change_batch.h"
#include "plan/flink_sql/relation.h"
#include "tailrace/data_type.h"

namespace tailrace::flink_sql {

/// Writes rows from memory into the query itself. Throws if they are too many.
Relation WriteHeldRows(const std::vector<ChangeBatch>& batches, const Schema& schema,
                       const TimeZone& zone, WithClause& with);

}  // namespace tailrace::flink_sql
