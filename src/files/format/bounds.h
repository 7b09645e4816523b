#pragma once

#include <optional>

#include "tailrace/expression.h"

namespace tailrace::files {

/// Turns a condition on one column into one on the columns "least" and "most", which is false only
/// if no value between them passes. Nothing if the bounds cannot tell.
std::optional<Expression> ConditionOnBounds(const Expression& condition);

}  // namespace tailrace::files
