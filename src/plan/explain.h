#pragma once

#include <string>

#include "plan/plan.h"

namespace tailrace {

/// One line for each step, from the last down to the source.
std::string Explain(const Plan& plan);

}  // namespace tailrace
