#include "tailrace/tables.h"
#include "interruptibly.h"
#include "tailrace/debezium.h"
#include "tailrace/doctor.h"

namespace tailrace::python {
namespace {

/// `Function` with a last argument that Ctrl-C stops.
template <auto Function, typename... Arguments>
auto Ask(const std::string& connector, const Options& options, const Arguments&... arguments) {
  return Interruptibly([&](const std::stop_token& stop) {
    return Function(connector, options, arguments..., stop);
  });
}

void BindDescriptions(nb::module_& module) {
  nb::class_<ColumnDescription>(module, "ColumnDescription")
      .def(nb::init<std::string, DataType, std::string, bool>())
      .def_ro("name", &ColumnDescription::name)
      .def_ro("type", &ColumnDescription::type, nb::rv_policy::copy)
      .def_ro("stored_type", &ColumnDescription::stored_type)
      .def_ro("is_generated", &ColumnDescription::is_generated);

  nb::class_<TableDescription>(module, "TableDescription")
      .def(nb::init<>())
      .def_ro("server", &TableDescription::server)
      .def_ro("database", &TableDescription::database)
      .def_ro("schema", &TableDescription::schema)
      .def_ro("name", &TableDescription::name)
      .def_rw("columns", &TableDescription::columns, nb::rv_policy::copy)
      .def_rw("primary_key", &TableDescription::primary_key)
      .def_rw("partition_columns", &TableDescription::partition_columns)
      .def_ro("identity", &TableDescription::identity)
      .def_ro("parts", &TableDescription::parts)
      .def("copy", [](const TableDescription& table) { return table; });
}

void BindDoctor(nb::module_& module) {
  nb::enum_<TableUse>(module, "TableUse")
      .value("CHANGES", TableUse::kChanges)
      .value("SCAN", TableUse::kScan)
      .value("WRITE", TableUse::kWrite);

  nb::enum_<Finding::Status>(module, "FindingStatus")
      .value("OK", Finding::Status::kOk)
      .value("WARNING", Finding::Status::kWarning)
      .value("FAILED", Finding::Status::kFailed);

  nb::class_<Finding>(module, "Finding")
      .def_ro("check", &Finding::check)
      .def_ro("status", &Finding::status)
      .def_prop_ro("detail", [](const Finding& finding) { return ToText(finding.detail); })
      .def_ro("statements", &Finding::statements);

  module.def("diagnose", &Ask<Diagnose, TableUse, std::vector<std::string>>);
}

}  // namespace

void BindTables(nb::module_& module) {
  BindDescriptions(module);
  BindDoctor(module);
  module.def("describe_table", &Ask<DescribeTable>);
  module.def("create_table", &Ask<CreateTable, TableDescription>);
  module.def("empty_table", &Ask<EmptyTable>);
  module.def("check_may_empty_table", &Ask<CheckMayEmptyTable>);

  nb::class_<DebeziumEncoder>(module, "DebeziumEncoder")
      .def("__init__",
           [](DebeziumEncoder* self, const TableDescription& table, bool is_upsert) {
             new (self)
                 DebeziumEncoder(table, is_upsert ? ChangeMode::kUpsert : ChangeMode::kRetract);
           })
      .def("encode", [](DebeziumEncoder& encoder, const Batch& batch, bool is_snapshot) {
        const std::string lines = encoder.Encode(batch, is_snapshot);
        return nb::bytes(lines.data(), lines.size());
      });
}

}  // namespace tailrace::python
