#include "bindings.h"

namespace tailrace::python {

void BindFiles(nb::module_& module) {
  module.def("to_generic", ToGeneric);
  module.def("filesystem_options", FilesystemOptions);
  module.def("datagen_options", DatagenOptions);
  module.def("print_options", PrintOptions);
}

}  // namespace tailrace::python
