#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "tailrace/tailrace.h"

// `tailrace._native` exposes the public C++ API as it is. The package gives it its Python form.
namespace tailrace::python {

namespace nb = nanobind;

/// Releases the GIL for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread by unwinding it, which would abort the
      // process here. Park the thread instead, as later versions do.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

using ReleaseGil = nb::call_guard<WithoutGil>;

void BindDiagnostics(nb::module_& module);
void BindTypes(nb::module_& module);
void BindExpressions(nb::module_& module);
void BindResults(nb::module_& module);
void BindWrites(nb::module_& module);
void BindUdfs(nb::module_& module);
void BindFrames(nb::module_& module);
void BindFlink(nb::module_& module);
void BindFiles(nb::module_& module);
void BindTables(nb::module_& module);

/// A refused login is described in the server's encoding, which need not be UTF-8.
nb::str ToText(std::string_view message);

/// Hands what the engine has logged to Python's `logging`. Needs the GIL.
void ForwardLog();

}  // namespace tailrace::python
