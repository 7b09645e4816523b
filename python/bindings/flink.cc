#include "tailrace/flink.h"

#include "interruptibly.h"

namespace tailrace::python {
namespace {

/// A method whose last parameter is a stop token, as one that Ctrl-C interrupts.
template <auto Method, typename... Arguments>
auto Call(const FlinkJob& job, const Arguments&... arguments) {
  return Interruptibly(
      [&](const std::stop_token& stop) { return (job.*Method)(arguments..., stop); });
}

/// The id goes into a list, since a Ctrl-C that comes at the last moment would drop a result.
void Submit(const FlinkWrites& writes, const Options& config, nb::list started) {
  std::string id;
  try {
    Interruptibly(
        [&](const std::stop_token& stop) { id = FlinkJob::Submit(writes, config, stop).id(); });
  } catch (...) {
    if (!id.empty()) started.append(id);
    throw;
  }
  started.append(id);
}

bool Wait(const FlinkJob& job, int64_t wait_ms) {
  return Call<&FlinkJob::Wait>(job, std::chrono::milliseconds(wait_ms));
}

std::optional<std::string> Stop(const FlinkJob& job, const std::optional<std::string>& folder,
                                int64_t wait_ms) {
  return Call<&FlinkJob::Stop>(job, folder, std::chrono::milliseconds(wait_ms));
}

}  // namespace

void BindFlink(nb::module_& module) {
  nb::class_<FlinkJob>(module, "FlinkJob")
      .def(nb::init<std::string, Options>())
      .def_prop_ro("id", &FlinkJob::id)
      .def("wait_until_started", Call<&FlinkJob::WaitUntilStarted>)
      .def("wait", Wait)
      .def("stop", Stop, nb::arg("folder").none(), nb::arg("wait_ms"))
      .def("cancel", Call<&FlinkJob::Cancel>)
      .def("metrics", Call<&FlinkJob::metrics>);

  module.def("targets_cluster", TargetsFlink);
  module.def("submit_to_flink", Submit);
  module.def("query_to_flink_sql", nb::overload_cast<const DataFrame&, const Options&>(ToFlinkSql));
  module.def("writes_to_flink_sql",
             nb::overload_cast<const FlinkWrites&, const Options&>(ToFlinkSql));
}

}  // namespace tailrace::python
