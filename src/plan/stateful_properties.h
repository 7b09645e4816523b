#pragma once

#include "plan/plan.h"

// What the steps that combine rows give: their columns, change mode and key.
namespace tailrace {

StreamProperties Derive(const AggregateStep& aggregate, const StreamProperties& input);
StreamProperties Derive(const DeduplicateStep& deduplicate, const StreamProperties& input);
StreamProperties Derive(const JoinStep& join, const StreamProperties& left,
                        const StreamProperties& right);
StreamProperties Derive(const UnionStep& step, const StreamProperties& left,
                        const StreamProperties& right);

/// The columns that a join's condition may read.
Schema PairSchema(const JoinStep& join, const Schema& left, const Schema& right);

}  // namespace tailrace
