#include <future>

#include "bindings.h"
#include "capsule.h"

namespace tailrace::python {
namespace {

/// Runs `work(stop_token)` without the GIL, and stops it on Ctrl-C.
template <typename Work>
auto Interruptibly(Work work) {
  std::stop_source stop;
  auto result = std::async(std::launch::async, std::move(work), stop.get_token());
  try {
    for (bool ready = false; !ready;) {
      {
        const WithoutGil unlocked;
        ready = result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
      }
      ForwardLog();
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
  return result.get();
}

DataFrame Read(const Options& options, std::optional<Schema> schema,
               std::vector<std::string> primary_key) {
  const TableDefinition table{std::move(schema), std::move(primary_key)};
  if (table.schema) return ReadHologres(options, table);
  return Interruptibly(
      [&](const std::stop_token& stop) { return ReadHologres(options, table, stop); });
}

std::pair<std::string, int64_t> Preview(const DataFrame& frame, const Options& config) {
  const ReadPreview preview =
      Interruptibly([&](const std::stop_token& stop) { return frame.Preview(config, stop); });
  return {preview.query, preview.estimated_rows};
}

nb::capsule ExportSchema(const DataFrame& frame) {
  const ArrowCapsule<ArrowSchema> schema;
  frame.ExportSchema(schema.content);
  return schema.owner;
}

}  // namespace

void BindFrames(nb::module_& module) {
  nb::class_<DataFrame>(module, "DataFrame")
      .def("select", &DataFrame::Select)
      .def("filter", &DataFrame::Filter)
      .def("limit", &DataFrame::Limit)
      .def_prop_ro("schema", &DataFrame::schema, nb::rv_policy::copy)
      .def_prop_ro("is_bounded", &DataFrame::is_bounded)
      .def_prop_ro(
          "has_updates",
          [](const DataFrame& frame) { return frame.change_mode() != ChangeMode::kInsertOnly; })
      .def("explain", &DataFrame::Explain)
      .def("preview", Preview)
      .def("execute", &DataFrame::Execute)
      .def("peek", &DataFrame::Peek)
      .def("__arrow_c_schema__", ExportSchema);

  nb::class_<OptionInfo>(module, "OptionInfo")
      .def_ro("key", &OptionInfo::key)
      .def_ro("keyword", &OptionInfo::keyword)
      .def_ro("values", &OptionInfo::values)
      .def_ro("fallback", &OptionInfo::fallback)
      .def_ro("summary", &OptionInfo::summary);

  module.def("read_hologres", Read);
  module.def("read_hologres_options", ReadHologresOptions);
  module.def("validate_config", ValidateConfig);
}

}  // namespace tailrace::python
