#include "maxcompute/tables.h"

#include "core/fail.h"
#include "maxcompute/catalog.h"
#include "maxcompute/options.h"
#include "maxcompute/sql_task.h"

namespace tailrace::maxcompute {
namespace {

using Id = DataType::Id;

std::string Quote(std::string_view name) { return '`' + ReplaceAll(name, "`", "``") + '`'; }

/// The table's name, with any secret in it resolved.
std::string NameOf(const Client& client) {
  const std::string path = client.Metadata({}).path;
  return path.substr(path.rfind('/') + 1);
}

std::string TypeFor(const DataType& type) {
  Names parts;
  for (const Field& child : type.children())
    parts.push_back((type.id() == Id::kStruct ? Quote(child.name) + ':' : "") +
                    TypeFor(child.type));
  switch (type.id()) {
    case Id::kBool:
      return "BOOLEAN";
    case Id::kInt8:
      return "TINYINT";
    case Id::kInt16:
      return "SMALLINT";
    case Id::kInt32:
      return "INT";
    case Id::kInt64:
      return "BIGINT";
    case Id::kFloat32:
      return "FLOAT";
    case Id::kFloat64:
      return "DOUBLE";
    case Id::kDecimal:
      return fmt::format("DECIMAL({},{})", type.precision(), type.scale());
    case Id::kBinary:
    case Id::kFixedSizeBinary:
      return "BINARY";
    case Id::kDate:
      return "DATE";
    case Id::kTimestamp:
      return "TIMESTAMP_NTZ";
    case Id::kTimestampLtz:
      return type.precision() > 3 ? "TIMESTAMP" : "DATETIME";
    case Id::kList:
      return fmt::format("ARRAY<{}>", parts.front());
    case Id::kMap:
      return fmt::format("MAP<{}>", Join(parts, ","));
    case Id::kStruct:
      return fmt::format("STRUCT<{}>", Join(parts, ","));
    default:
      return "STRING";  // There is no type for a time of day.
  }
}

std::string PartitionTypeFor(const DataType& type) {
  const bool is_integer = type.id() >= Id::kInt8 && type.id() <= Id::kInt64;
  return is_integer ? TypeFor(type) : "STRING";
}

std::string CreateTableStatement(const std::string& name, const TableDescription& model) {
  Names lines;
  Names levels = model.partition_columns;
  for (std::string& level : levels) {
    const auto column = std::ranges::find(model.columns, level, &ColumnDescription::name);
    level = Quote(level) + ' ' +
            (column == model.columns.end() ? "STRING" : PartitionTypeFor(column->type));
  }
  for (const ColumnDescription& column : model.columns) {
    if (Contains(model.partition_columns, column.name)) continue;
    const bool is_required = !column.type.nullable() || Contains(model.primary_key, column.name);
    lines.push_back(fmt::format("{} {}{}", Quote(column.name), TypeFor(column.type),
                                is_required ? " NOT NULL" : ""));
  }
  Names key;
  for (const std::string& column : model.primary_key) {
    if (!Contains(model.partition_columns, column)) key.push_back(Quote(column));
  }
  if (!key.empty()) lines.push_back(fmt::format("PRIMARY KEY ({})", Join(key)));

  std::string statement =
      fmt::format("CREATE TABLE IF NOT EXISTS {} (\n  {}\n)", Quote(name), Join(lines, ",\n  "));
  if (!levels.empty()) statement += fmt::format("\nPARTITIONED BY ({})", Join(levels));
  if (!key.empty()) statement += "\nTBLPROPERTIES ('transactional' = 'true')";
  return statement;
}

}  // namespace

TableDescription Describe(const Options& options, const std::stop_token& stop) {
  const ReadOptions parsed = ReadOptions::Parse(options);
  Client client(parsed.login, parsed.retries, stop);
  const Table table = DescribeTable(client);
  TableDescription description{"MaxCompute", parsed.login.project, parsed.login.schema,
                               parsed.login.table};
  description.partition_columns = NamesOf(table.partition_columns);
  Names& key = description.primary_key = FindPrimaryKey(client);
  if (!key.empty()) std::ranges::copy(description.partition_columns, std::back_inserter(key));
  for (const Column& column : AllColumns(table)) {
    const DataType type = InferType(column);
    const bool is_required = !column.nullable || Contains(key, column.name);
    description.columns.push_back(
        {column.name, is_required ? type.NotNull() : type, column.type.text});
  }
  description.identity = AsciiLower(table.label);
  description.parts = {description.identity};
  return description;
}

std::string Create(const Options& options, const TableDescription& model,
                   const std::stop_token& stop) {
  const ReadOptions parsed = ReadOptions::Parse(options);
  Client client(parsed.login, parsed.retries, stop);
  std::string statement = CreateTableStatement(NameOf(client), model);
  RunSql(client, statement, "Creating " + client.label());
  return statement;
}

void Empty(const Options& options, const std::stop_token& stop) {
  CheckMayEmpty(options, stop);
  const ReadOptions parsed = ReadOptions::Parse(options);
  Client client(parsed.login, parsed.retries, stop);
  RunSql(client, "TRUNCATE TABLE " + Quote(NameOf(client)), "Emptying " + client.label());
}

void CheckMayEmpty(const Options& options, const std::stop_token& stop) {
  const ReadOptions parsed = ReadOptions::Parse(options);
  Client client(parsed.login, parsed.retries, stop);
  if (DescribeTable(client).partition_columns.empty()) return;
  Fail(ErrorKind::kUnsupported, "{} is partitioned. Drop or truncate its partitions yourself.",
       client.label());
}

}  // namespace tailrace::maxcompute
