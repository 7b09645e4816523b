#pragma once

#include "bindings.h"

namespace tailrace::python {

void BindUdfs(nb::module_& module);

}  // namespace tailrace::python
