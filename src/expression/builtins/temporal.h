#pragma once

#include "expression/builtin.h"

namespace tailrace {

/// FLOOR or CEIL of a time, whose second argument is a unit.
Implementation BindWholeUnit(Binder& call, bool upward);

}  // namespace tailrace
