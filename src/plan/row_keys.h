#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

/// A stream that starts mid-history drops the retractions of rows that it never added, and would
/// mistake such a row for an equal one with another key. So where the declared columns leave the
/// table's key out, this has optimised plans read it too. It asks the server only about such
/// streams.
std::vector<Plan> WithRowKeys(std::span<const Plan> plans, const JobContext& context);

}  // namespace tailrace
