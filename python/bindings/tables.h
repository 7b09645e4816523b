#pragma once

#include "bindings.h"

namespace tailrace::python {

void BindTables(nb::module_& module);

}  // namespace tailrace::python
