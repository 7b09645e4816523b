#include "postgres/ddl.h"

#include <algorithm>

#include "core/fail.h"

namespace tailrace::postgres {
namespace {

using Id = DataType::Id;

std::string TypeFor(const DataType& type, const std::string& column, bool is_hologres) {
  const std::string digits = is_hologres ? "" : fmt::format("({})", std::min(type.precision(), 6));
  switch (type.id()) {
    case Id::kBool:
      return "boolean";
    case Id::kInt8:
    case Id::kInt16:
      return "smallint";
    case Id::kInt32:
      return "integer";
    case Id::kInt64:
      return "bigint";
    case Id::kFloat32:
      return "real";
    case Id::kFloat64:
      return "double precision";
    case Id::kDecimal:
      return fmt::format("numeric({},{})", type.precision(), type.scale());
    case Id::kNull:
    case Id::kString:
      return "text";
    case Id::kFixedSizeString:
      return fmt::format("varchar({})", type.length());
    case Id::kBinary:
    case Id::kFixedSizeBinary:
      return "bytea";
    case Id::kDate:
      return "date";
    case Id::kTime:
      return "time" + digits;
    case Id::kTimestamp:
      return "timestamp" + digits;
    case Id::kTimestampLtz:
      return "timestamptz" + digits;
    case Id::kList:
      return TypeFor(type.children().front().type, column, is_hologres) + "[]";
    default:
      Fail(ErrorKind::kUnsupported,
           "The column '{}' holds maps or structs, which this server has no type for. Declare it "
           "as string(), or leave it out.",
           column);
  }
}

/// The spelling comes from another server, so it counts only if this one reads it as a type's name.
bool HasType(Connection& connection, const std::string& spelling) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789_ .,()[]";
  if (spelling.empty() || spelling.find_first_not_of(kPlain) != std::string::npos) return false;
  try {
    const Rows found =
        connection.Query("SELECT pg_catalog.to_regtype(" + QuoteLiteral(spelling) + ")");
    return !found[0].Text().empty();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kPermissionDenied) throw;
    return false;
  }
}

}  // namespace

std::string CreateTableStatement(Connection& connection, const std::string& table,
                                 const TableDescription& model, bool is_hologres) {
  // Hologres knows the name of each of PostgreSQL's types, and stores only some.
  const bool is_kin = model.server == "Hologres" || (model.server == "PostgreSQL" && !is_hologres);
  Names lines;
  for (const ColumnDescription& column : model.columns) {
    lines.push_back(fmt::format("{} {}{}", QuoteIdentifier(column.name),
                                is_kin && HasType(connection, column.stored_type)
                                    ? column.stored_type
                                    : TypeFor(column.type, column.name, is_hologres),
                                column.type.nullable() ? "" : " NOT NULL"));
  }
  if (!model.primary_key.empty())
    lines.push_back(fmt::format("PRIMARY KEY ({})", QuoteIdentifiers(model.primary_key)));
  return fmt::format("CREATE TABLE {} (\n  {}\n)", table, Join(lines, ",\n  "));
}

}  // namespace tailrace::postgres
