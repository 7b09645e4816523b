#include "hologres/catalog.h"

#include "hologres/columns.h"
#include "postgres/catalog.h"

namespace tailrace::hologres {
namespace {

using postgres::QuoteLiteral;
using postgres::Scalar;

constexpr int64_t kDefaultBinlogTtl = 30 * kMicrosPerDay;

void AdaptType(postgres::PgType& type) {
  constexpr std::array kArrayElements{Scalar::kBool,   Scalar::kInt4,   Scalar::kInt8,
                                      Scalar::kFloat4, Scalar::kFloat8, Scalar::kText};
  if (IsBitmap(type)) type.scalar = Scalar::kBytea;
  if (type.scalar == Scalar::kTime || type.scalar == Scalar::kTimestamp) type.modifier = 6;
  if (type.scalar == Scalar::kTimestampTz) type.modifier = 3;

  const bool is_opaque =
      type.dimensions > 0
          ? type.dimensions > 1 || !Contains(kArrayElements, type.scalar)
          : Contains(std::array{Scalar::kUuid, Scalar::kEnum, Scalar::kOid}, type.scalar) ||
                (type.scalar == Scalar::kNumeric &&
                 (type.modifier < 0 || InferType(type) == DataType::String()));
  if (is_opaque) type = {type.name};
}

Table AdaptTypes(Table table) {
  for (postgres::Column& column : table.columns) AdaptType(column.type);
  table.database = table.database.substr(0, table.database.rfind('@'));
  return table;
}

void ReplayDdl(Connection& connection) {
  connection.Query("select hologres.hg_internal_refresh_meta(10)");
}

template <typename Number>
Number ToNumber(const std::string& text) {
  const auto number = ParseNumber<Number>(text);
  if (!number) FailMalformed("an unreadable table property");
  return *number;
}

std::string QuoteLiterals(const std::vector<PartName>& tables, std::string PartName::* part) {
  std::set<std::string> literals;
  for (const PartName& table : tables) literals.insert(QuoteLiteral(table.*part));
  return Join({literals.begin(), literals.end()});
}

}  // namespace

std::map<std::string, Properties> ReadProperties(Connection& connection,
                                                 const std::vector<PartName>& tables) {
  const Rows rows = connection.Query(fmt::format(
      R"(select t.table_namespace, t.table_name, t.property_key, coalesce(g.property_value, t.property_value)
         from hologres.hg_table_properties t left join hologres.hg_table_group_properties g
           on t.property_key = 'table_group' and g.tablegroup_name = t.property_value
          and g.property_key = 'shard_count'
         where t.table_namespace in ({}) and t.table_name in ({})
           and t.property_key in ('table_id', 'schema_version', 'table_group', 'binlog.level',
                                  'binlog.ttl', 'create_time', 'orientation', 'logical_partition_columns'))",
      QuoteLiterals(tables, &PartName::schema), QuoteLiterals(tables, &PartName::table)));
  std::map<std::string, Properties> found;
  for (Rows::Row row : rows) {
    const std::string schema = row.Text();
    Properties& table = found
                            .try_emplace(postgres::QuoteTable(schema, row.Text()),
                                         Properties{.binlog_ttl_micros = kDefaultBinlogTtl})
                            .first->second;
    const std::string key = row.Text();
    const std::string value = row.Text();
    const auto micros = [&] {
      return std::min(ToNumber<int64_t>(value), kForever.count()) * kMicrosPerSecond;
    };
    if (key == "table_id") table.table_id = ToNumber<int64_t>(value);
    if (key == "schema_version") table.schema_version = ToNumber<int64_t>(value);
    if (key == "table_group") table.shards = ToNumber<int>(value);
    if (key == "binlog.level") table.has_binlog = value == "replica";
    if (key == "orientation") table.is_column_store = value == "column";
    if (key == "binlog.ttl") table.binlog_ttl_micros = micros();
    if (key == "create_time") table.created_micros = micros();
    if (key == "logical_partition_columns") table.logical_partition_columns = SplitList(value, ',');
  }
  return found;
}

std::map<std::string, Properties> ReadMemberProperties(Connection& connection, const Table& table) {
  std::vector<PartName> names;
  for (const postgres::Member& member : table.members)
    names.push_back({member.schema, member.table});
  return ReadProperties(connection, names);
}

std::set<std::string> FindAttached(Connection& connection, const std::vector<PartName>& tables) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
         WHERE relispartition AND relname IN ({}))",
      QuoteLiterals(tables, &PartName::table)));
  std::set<std::string> attached;
  for (Rows::Row row : rows) {
    const std::string schema = row.Text();
    attached.insert(postgres::QuoteTable(schema, row.Text()));
  }
  return attached;
}

void CatchUpWithDdl(Connection& connection, const std::string& table) {
  try {
    const Rows verdict = connection.Query(
        fmt::format("select hologres.hg_internal_check_table_meta({})", QuoteLiteral(table)));
    if (verdict[0].Text() == "Check meta succeeded") return;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  ReplayDdl(connection);
}

Table DescribeRoot(Connection& connection, const Read& read) {
  try {
    const postgres::Member root = read.Describe(connection).root();
    if (root.kind != postgres::relkind::kView) CatchUpWithDdl(connection, root.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    ReplayDdl(connection);
  }
  return AdaptTypes(read.Describe(connection));
}

Table DescribeEither(Connection& connection, const Read& read) {
  return read.engine ? DescribeRoot(connection, read) : read.Describe(connection);
}

Part DescribePart(Connection& connection, const Read& read, const PartName& part) {
  const std::string name = part.Quoted();
  const auto version = [](const Properties& properties) {
    return properties.table_id == 0
               ? ""
               : fmt::format("{}:{}", properties.table_id, properties.schema_version);
  };
  // The version must be that of these very columns, so go on until it has stood still.
  Properties before = ReadProperties(connection, {part})[name];
  while (true) {
    Table table = postgres::DescribeTable(connection, {name}, read.options.client.metadata_ttl,
                                          version(before));
    Properties after = ReadProperties(connection, {part})[name];
    if (version(after) == version(before)) return {AdaptTypes(std::move(table)), std::move(after)};
    before = std::move(after);
  }
}

int64_t ServerTime(Connection& connection) {
  return connection.Query("select (extract(epoch from now()) * 1e6)::int8")[0].Number<int64_t>();
}

}  // namespace tailrace::hologres
