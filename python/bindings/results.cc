#include "bindings.h"
#include "capsule.h"
#include "objects.h"

namespace tailrace::python {
namespace {

using std::chrono::milliseconds;

nb::list ToDicts(const Batch& batch) {
  nb::list rows;
  for (int64_t left = batch.num_rows(); left > 0; --left) rows.append(nb::dict());
  for (int column = 0; column < batch.num_columns(); ++column) {
    const nb::str name(batch.column_name(column).c_str());
    Py_ssize_t row = 0;
    for (const nb::handle value : ToObjects(batch, column)) {
      PyObject* const fields = PyList_GET_ITEM(rows.ptr(), row++);
      if (PyDict_SetItem(fields, name.ptr(), value.ptr()) != 0) throw nb::python_error();
    }
  }
  return rows;
}

nb::tuple ExportBatch(const Batch& batch, const nb::handle /*requested_schema*/) {
  const ArrowCapsule<ArrowSchema> schema;
  const ArrowCapsule<ArrowArray> array;
  batch.ExportTo(array.content, schema.content);
  return nb::make_tuple(schema.owner, array.owner);
}

}  // namespace

void BindResults(nb::module_& module) {
  nb::class_<Batch>(module, "Batch")
      .def_prop_ro("num_rows", &Batch::num_rows)
      .def_prop_ro("num_columns", &Batch::num_columns)
      .def_prop_ro("inserts_only", &Batch::inserts_only)
      .def("with_row_kind", &Batch::WithRowKind)
      .def("column", ToObjects)
      .def("to_dicts", ToDicts)
      .def("__arrow_c_array__", ExportBatch, nb::arg("requested_schema") = nb::none());

  nb::class_<ResultStream>(module, "ResultStream")
      .def(
          "wait_until_started",
          [](ResultStream& stream, int64_t wait_ms) {
            return stream.WaitUntilStarted(milliseconds(wait_ms));
          },
          ReleaseGil())
      .def(
          "next_within",
          [](ResultStream& stream, int64_t wait_ms, int64_t max_rows) {
            return stream.NextWithin(milliseconds(wait_ms), max_rows);
          },
          ReleaseGil())
      .def_prop_ro("is_scanning", &ResultStream::is_scanning)
      .def_prop_ro("finished", &ResultStream::finished)
      .def("metrics", &ResultStream::metrics)
      .def("close", &ResultStream::Close, ReleaseGil());
}

}  // namespace tailrace::python
