#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "tailrace/tailrace.h"

// `tailrace._native` exposes the public C++ API as it is. The package gives it its Python form.
namespace tailrace::python {

namespace nb = nanobind;

using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

void BindDiagnostics(nb::module_& module);
void BindTypes(nb::module_& module);
void BindExpressions(nb::module_& module);
void BindResults(nb::module_& module);
void BindFrames(nb::module_& module);

/// Hands what the engine has logged to Python's `logging`. Needs the GIL.
void ForwardLog();

}  // namespace tailrace::python
