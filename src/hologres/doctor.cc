#include "hologres/doctor.h"

#include "hologres/bare_read.h"
#include "hologres/catalog.h"
#include "hologres/planner.h"
#include "postgres/doctor.h"

namespace tailrace::hologres {
namespace {

std::string CheckLogin(Read& read) {
  read.Identify();
  const postgres::Lease connection = read.options.ScanClient(read.context.stop).Acquire();
  const std::string server =
      read.engine ? fmt::format("Hologres {}.{}.{}", read.engine->major, read.engine->minor,
                                read.engine->patch)
                  : fmt::format("PostgreSQL {}", connection->server_version() / 10'000);
  return server + " takes it.";
}

/// Has the read ask for these columns and the primary key, as a job with an inferred schema does.
void Request(Read& read, const Table& table, const Names& columns) {
  for (const std::string& name : columns) table.ColumnNamed(name);
  for (const postgres::Column& column : table.columns) {
    if (columns.empty() || Contains(columns, column.name))
      read.request.columns.push_back({column.name, InferType(column.type)});
  }
  if (table.primary_key() != nullptr) read.declared_key = table.primary_key()->columns;
  if (read.options.stream) read.options.stream->prefer_physical_columns = true;
}

}  // namespace

std::vector<Finding> Diagnose(const Options& options, TableUse use, const Names& columns,
                              const std::stop_token& stop) {
  Read read = BareRead(options, stop);
  if (use != TableUse::kChanges) read.options.stream.reset();
  Examination exam;
  if (!exam.Check("login", [&] { return CheckLogin(read); })) return exam.findings;

  const postgres::Lease lease = read.options.ScanClient(stop).Acquire();
  Connection& connection = *lease;
  Table table;
  const bool has_table = exam.Check("table", [&] {
    postgres::CheckSchemaIsUsable(connection, read);
    table = DescribeEither(connection, read);
    Request(read, table, columns);
    return fmt::format("{} has {}.", table.label(),
                       read.declared_key.empty()
                           ? "no primary key"
                           : fmt::format("the primary key ({})", Join(read.declared_key)));
  });
  if (has_table) {
    exam.Check("privileges",
               [&] { return postgres::CheckPrivileges(connection, read, table, use); });
    if (use == TableUse::kWrite) postgres::FindUnfilledColumn(exam, connection, read, table);
  }
  if (!read.options.stream) return exam.findings;

  if (!read.engine) {
    postgres::ExamineServer(exam, connection, read);
    const bool mode_is_open = !options.contains("source.binlog.change-log-mode");
    if (has_table) postgres::ExamineChanges(exam, connection, read, table, mode_is_open);
    postgres::FindLeftovers(exam, connection, read);
  } else if (has_table) {
    exam.Check("binlog", [&] {
      PlanRead(read, connection, /*readers=*/1);
      return "It is on, and this role can read it.";
    });
  }
  return exam.findings;
}

}  // namespace tailrace::hologres
