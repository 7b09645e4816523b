#include "bindings.h"

namespace tailrace::python {
namespace {

using std::chrono::milliseconds;

bool HasEnded(WriteJob& job, int64_t wait_ms) {
  try {
    return job.Wait(milliseconds(wait_ms));
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace

void BindWrites(nb::module_& module) {
  const nb::class_<Destination> destination(module, "Destination");

  nb::class_<WriteJob>(module, "WriteJob")
      .def(
          "wait_until_started",
          [](WriteJob& job, int64_t wait_ms) {
            return job.WaitUntilStarted(milliseconds(wait_ms));
          },
          ReleaseGil())
      .def("has_ended", HasEnded, ReleaseGil())
      .def("raise_failure", [](WriteJob& job) { job.Wait(milliseconds(0)); })
      .def("request_stop", &WriteJob::RequestStop)
      .def("cancel", &WriteJob::Cancel, ReleaseGil())
      .def("metrics", &WriteJob::metrics);

  module.def("retire", Retire, nb::arg("folder"), nb::arg("password").none(), ReleaseGil());
  module.def("to_hologres", ToHologres);
  module.def("write_hologres_options", WriteHologresOptions);
  module.def("to_odps", ToOdps);
  module.def("write_odps_options", WriteOdpsOptions);
}

}  // namespace tailrace::python
