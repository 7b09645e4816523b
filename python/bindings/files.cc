#include "bindings.h"

namespace tailrace::python {

void BindFiles(nb::module_& module) {
  module.def(
      "read_generic",
      [](const std::string& connector, const Options& options, std::optional<Schema> schema,
         std::vector<std::string> primary_key) {
        return ReadGeneric(connector, options, {std::move(schema), std::move(primary_key)});
      },
      ReleaseGil());
  module.def("to_generic", ToGeneric);
  module.def("filesystem_options", FilesystemOptions);
  module.def("datagen_options", DatagenOptions);
  module.def("print_options", PrintOptions);
}

}  // namespace tailrace::python
