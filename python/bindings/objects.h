#pragma once

#include "bindings.h"

namespace tailrace::python {

/// One column as Python objects. Throws for a value that Python cannot hold.
nb::list ToObjects(const Batch& batch, int column);

}  // namespace tailrace::python
