#include "bindings.h"
#include "capsule.h"
#include "interruptibly.h"
#include "tailrace/udf.h"

namespace tailrace::python {
namespace {

/// Only inferring the schema can take long.
template <auto Reader, typename... Connector>
DataFrame Read(const Connector&... connector, const Options& options, std::optional<Schema> schema,
               std::vector<std::string> primary_key) {
  const TableDefinition table{std::move(schema), std::move(primary_key)};
  if (table.schema) return Reader(connector..., options, table, {});
  return Interruptibly(
      [&](const std::stop_token& stop) { return Reader(connector..., options, table, stop); });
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

template <auto Method>
DataFrame Join(const DataFrame& frame, const DataFrame& other,
               const std::vector<std::pair<Expression, std::string>>& keys,
               std::optional<Expression> condition, JoinType how) {
  JoinOptions join{.condition = std::move(condition), .how = how};
  for (const auto& [left, right] : keys) join.by.emplace_back(left, right);
  return (frame.*Method)(other, join);
}

DataFrame DropDuplicates(const DataFrame& frame, std::vector<std::string> subset, bool keep_last,
                         std::vector<SortKey> order_by) {
  return frame.DropDuplicates({std::move(subset), keep_last, std::move(order_by)});
}

DataFrame ImportStream(const nb::capsule& capsule, bool keeps,
                       const std::vector<std::string>& names) {
  auto* const stream = static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"));
  const WithoutGil unlocked;
  return FromArrow(stream, keeps ? ArrowInput::kKeep : ArrowInput::kReadOnce, names);
}

}  // namespace

void BindFrames(nb::module_& module) {
  nb::enum_<JoinType>(module, "JoinType")
      .value("INNER", JoinType::kInner)
      .value("LEFT", JoinType::kLeft)
      .value("RIGHT", JoinType::kRight)
      .value("FULL", JoinType::kFull)
      .value("SEMI", JoinType::kSemi)
      .value("ANTI", JoinType::kAnti);

  nb::class_<SortKey>(module, "SortKey").def(nb::init<Expression, bool, std::optional<bool>>());

  nb::class_<DataFrame>(module, "DataFrame")
      .def("select", &DataFrame::Select)
      .def("filter", &DataFrame::Filter)
      .def("limit", &DataFrame::Limit)
      .def("rename", &DataFrame::Rename)
      .def("with_columns", &DataFrame::WithColumns)
      .def("drop_columns", &DataFrame::DropColumns)
      .def("drop_null", &DataFrame::DropNull)
      .def("fill_null", &DataFrame::FillNull)
      .def("map", &DataFrame::Map)
      .def("join_asof", Join<&DataFrame::JoinAsof>)
      .def("join", Join<&DataFrame::Join>)
      .def("union_all", &DataFrame::UnionAll)
      .def("drop_duplicates", DropDuplicates)
      .def("aggregate", &DataFrame::Aggregate)
      .def_prop_ro("schema", &DataFrame::schema, nb::rv_policy::copy)
      .def_prop_ro("is_bounded", &DataFrame::is_bounded)
      .def_prop_ro(
          "has_updates",
          [](const DataFrame& frame) { return frame.change_mode() != ChangeMode::kInsertOnly; })
      .def("explain", &DataFrame::Explain)
      .def("preview", Preview)
      .def("execute", &DataFrame::Execute)
      .def("peek", &DataFrame::Peek)
      .def("write", &DataFrame::Write)
      .def("__arrow_c_schema__", ExportSchema);

  nb::class_<StatementSet>(module, "StatementSet")
      .def(nb::init<>())
      .def("add", [](StatementSet& set, const DataFrame& frame,
                     const Destination& destination) { set.Add(frame, destination); })
      .def("explain", &StatementSet::Explain)
      .def("execute", &StatementSet::Execute);

  nb::class_<OptionInfo>(module, "OptionInfo")
      .def_ro("key", &OptionInfo::key)
      .def_ro("keyword", &OptionInfo::keyword)
      .def_ro("values", &OptionInfo::values)
      .def_ro("fallback", &OptionInfo::fallback)
      .def_ro("summary", &OptionInfo::summary);

  module.def("read_hologres", Read<ReadHologres>);
  module.def("read_hologres_options", ReadHologresOptions);
  module.def("read_odps", Read<ReadOdps>);
  module.def("read_odps_options", ReadOdpsOptions);
  module.def("read_generic", &Read<ReadGeneric, std::string>);
  module.def("from_arrow", ImportStream);
  module.def("validate_config", ValidateConfig);
}

}  // namespace tailrace::python
