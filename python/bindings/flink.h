#pragma once

#include "bindings.h"

namespace tailrace::python {

void BindFlink(nb::module_& module);

}  // namespace tailrace::python
