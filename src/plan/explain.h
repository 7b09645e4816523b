#pragma once

#include <string>

#include "connector/sink.h"
#include "plan/plan.h"

namespace tailrace {

/// One line for each step, from the last down to the source.
std::string Explain(const Plan& plan, std::string indent = {});
std::string Explain(const Plan& plan, const Sink& sink);

}  // namespace tailrace
