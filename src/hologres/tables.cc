#include "hologres/tables.h"

#include "core/secrets.h"
#include "hologres/bare_read.h"
#include "hologres/catalog.h"
#include "postgres/catalog.h"
#include "postgres/ddl.h"

namespace tailrace::hologres {
namespace {

/// Calls `work` with the read and a connection, and again if that is lost.
template <typename Work>
auto OnServer(const Options& options, const std::stop_token& stop, Work work) {
  Read read = BareRead(options, stop);
  read.options.scan.timeout = kForever;
  read.Identify();
  return read.options.ScanClient(stop).WithConnection(
      [&](Connection& connection) { return work(read, connection); });
}

void Identify(Connection& connection, const Read& read, const Table& table,
              TableDescription& description) {
  if (read.engine) {
    const Properties own =
        ReadProperties(connection, {{table.schema, table.name}})[table.root().name];
    description.identity = fmt::format("{} in {}, table {} of {}", table.label(), table.database,
                                       own.table_id, own.created_micros.value_or(0));
    return;
  }
  description.identity =
      fmt::format("{}, table {}", postgres::IdentifyServer(connection), table.root().oid);
  description.instance =
      connection.QueryCatalog("SELECT extract(epoch FROM pg_postmaster_start_time())")[0].Text();
}

}  // namespace

TableDescription Describe(const Options& options, const std::stop_token& stop) {
  return OnServer(options, stop, [](const Read& read, Connection& connection) {
    const Table table = DescribeEither(connection, read);
    TableDescription description{read.engine ? "Hologres" : "PostgreSQL", table.database,
                                 table.schema, table.name};
    for (const postgres::Column& column : table.columns) {
      const DataType type = InferType(column.type);
      description.columns.push_back({column.name, column.not_null ? type.NotNull() : type,
                                     column.type.name, column.generated});
    }
    if (table.primary_key() != nullptr) description.primary_key = table.primary_key()->columns;
    Identify(connection, read, table, description);
    return description;
  });
}

std::string Create(const Options& options, const TableDescription& model,
                   const std::stop_token& stop) {
  return OnServer(options, stop, [&](const Read& read, Connection& connection) {
    const auto schema =
        read.options.client.login.uri ? std::nullopt : std::optional<std::string_view>("public");
    // The last reading is the one that SQL gives the name.
    const std::string name =
        postgres::ReadingsOfTableName(Secrets().Resolve(read.options.table), schema).back();
    std::string statement =
        postgres::CreateTableStatement(connection, name, model, read.engine.has_value());
    connection.Query(statement);
    return statement;
  });
}

void Empty(const Options& options, const std::stop_token& stop) {
  OnServer(options, stop, [](const Read& read, Connection& connection) {
    // Not TRUNCATE, which would stop the table's streams.
    connection.Query("DELETE FROM " + DescribeEither(connection, read).root().name);
  });
}

}  // namespace tailrace::hologres
