#include "bindings.h"

NB_MODULE(_native, module) {
  // Frames that live in a program's globals are alive at exit, and that is no leak.
  nanobind::set_leak_warnings(false);
  tailrace::python::BindDiagnostics(module);
  tailrace::python::BindTypes(module);
  tailrace::python::BindExpressions(module);
  tailrace::python::BindResults(module);
  tailrace::python::BindWrites(module);
  tailrace::python::BindUdfs(module);
  tailrace::python::BindFrames(module);
  tailrace::python::BindFlink(module);
  tailrace::python::BindFiles(module);
  tailrace::python::BindTables(module);
}
