#pragma once

#include "plan/plan.h"

namespace tailrace {

/// Joins `input` with the table that `dimension` reads, looking through its filters and selections.
Plan PlanLookup(Plan input, const Plan& dimension, const JoinOptions& join);

}  // namespace tailrace
