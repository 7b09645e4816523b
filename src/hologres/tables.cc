#include "hologres/tables.h"

#include "core/fail.h"
#include "hologres/bare_read.h"
#include "hologres/catalog.h"
#include "postgres/catalog.h"
#include "postgres/ddl.h"
#include "postgres/write/foreign_keys.h"

namespace tailrace::hologres {
namespace {

using postgres::Member;

/// Calls `work` with the read and a connection, and again if that is lost.
template <typename Work>
auto OnServer(const Options& options, const std::stop_token& stop, Work work) {
  Read read = BareRead(options, stop);
  read.options.scan.timeout = kForever;
  read.Identify();
  return read.options.ScanClient(stop).WithConnection(
      [&](Connection& connection) { return work(read, connection); });
}

void IdentifyOnHologres(Connection& connection, const Table& table, TableDescription& description) {
  auto properties = ReadMemberProperties(connection, table);
  for (const Member& member : table.members) {
    const Properties& own = properties[member.name];
    description.parts.push_back(fmt::format("{} in {}, table {} of {}", member.name, table.database,
                                            own.table_id, own.created_micros.value_or(0)));
  }
  description.identity = description.parts.front();
}

void IdentifyOnPostgres(Connection& connection, const Table& table, TableDescription& description) {
  description.identity =
      fmt::format("{}, table {}", postgres::IdentifyServer(connection), table.root().oid);
  // Physical copies of a database have all else in common.
  const std::string started =
      connection.QueryCatalog("SELECT extract(epoch FROM pg_postmaster_start_time())")[0].Text();
  for (const Member& member : table.members)
    description.parts.push_back(
        fmt::format("{} in {} since {}", member.oid, table.database, started));
}

void CheckDeletesStayWithin(Connection& connection, const Table& table) {
  const char kind = table.root().kind;
  if (kind != postgres::relkind::kTable && kind != postgres::relkind::kPartitioned) {
    Fail(ErrorKind::kUnsupported, "{} shows the rows of another table. Delete them yourself.",
         table.label());
  }
  const auto referring = postgres::FindCascadeTargets(connection, table);
  if (referring.empty()) return;
  Fail(ErrorKind::kSetup,
       "Deleting the rows of {} would also change {}, through its foreign key. Delete them "
       "yourself.",
       table.label(), referring.front().name);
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
    (read.engine ? IdentifyOnHologres : IdentifyOnPostgres)(connection, table, description);
    return description;
  });
}

std::string Create(const Options& options, const TableDescription& model,
                   const std::stop_token& stop) {
  return OnServer(options, stop, [&](const Read& read, Connection& connection) {
    std::string statement = postgres::CreateTableStatement(connection, read.NameReadings().back(),
                                                           model, read.engine.has_value());
    connection.Query(statement);
    return statement;
  });
}

void Empty(const Options& options, const std::stop_token& stop) {
  OnServer(options, stop, [](const Read& read, Connection& connection) {
    const Table table = DescribeEither(connection, read);
    CheckDeletesStayWithin(connection, table);
    // Not TRUNCATE, which would stop the table's streams.
    connection.Query("DELETE FROM " + table.root().name);
  });
}

void CheckMayEmpty(const Options& options, const std::stop_token& stop) {
  OnServer(options, stop, [](const Read& read, Connection& connection) {
    CheckDeletesStayWithin(connection, DescribeEither(connection, read));
  });
}

}  // namespace tailrace::hologres
