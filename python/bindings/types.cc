#include "bindings.h"

namespace tailrace::python {

void BindTypes(nb::module_& module) {
  nb::class_<DataType>(module, "DataType")
      .def_static("null", DataType::Null)
      .def_static("boolean", DataType::Bool)
      .def_static("int8", DataType::Int8)
      .def_static("int16", DataType::Int16)
      .def_static("int32", DataType::Int32)
      .def_static("int64", DataType::Int64)
      .def_static("float32", DataType::Float32)
      .def_static("float64", DataType::Float64)
      .def_static("decimal", DataType::Decimal)
      .def_static("string", DataType::String)
      .def_static("fixed_size_string", DataType::FixedSizeString)
      .def_static("binary", DataType::Binary)
      .def_static("fixed_size_binary", DataType::FixedSizeBinary)
      .def_static("date", DataType::Date)
      .def_static("time", DataType::Time)
      .def_static("timestamp", DataType::Timestamp)
      .def_static("timestamp_ltz", DataType::TimestampLtz)
      .def_static("list_of", DataType::List)
      .def_static("map", DataType::Map)
      .def_static("struct", DataType::Struct)
      .def("not_null", &DataType::NotNull)
      .def("nullable", &DataType::Nullable)
      .def_prop_ro("children", &DataType::children, nb::rv_policy::copy)
      .def("__str__", &DataType::ToString);

  nb::class_<Field>(module, "Field")
      .def(nb::init<std::string, DataType>())
      .def_ro("name", &Field::name)
      .def_ro("type", &Field::type);
}

}  // namespace tailrace::python
