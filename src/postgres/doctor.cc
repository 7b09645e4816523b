#include "postgres/doctor.h"

#include "core/problem.h"
#include "core/schema.h"
#include "postgres/stream/preflight.h"
#include "postgres/stream/publication.h"
#include "postgres/stream/slot.h"

namespace tailrace::postgres {
namespace {

using Status = Finding::Status;

/// Quoted.
std::string RoleOf(Connection& connection) {
  return QuoteIdentifier(connection.QueryCatalog("SELECT current_user")[0].Text());
}

bool Holds(Connection& connection, const std::string& condition) {
  return connection.QueryCatalog("SELECT " + condition)[0].Flag();
}

std::string CheckPublication(Connection& connection, const TableRead& read, const Table& table) {
  if (const auto& name = read.options.stream.value().publication) {
    CheckPublishesAll(connection, *name, table, NamesOf(read.request.columns));
    return fmt::format("{} has every change.", QuoteIdentifier(*name));
  }
  const bool may_publish =
      Holds(connection,
            fmt::format("has_database_privilege(current_database(), 'CREATE') AND "
                        "bool_and(pg_has_role(relowner, 'USAGE')) FROM pg_class WHERE oid = {}",
                        table.root().oid));
  if (!may_publish) throw CannotPublish({table.label()}, {table.root().name});
  return "The role can make one for each job.";
}

std::string_view WhoseIs(const std::string& name) {
  if (name.starts_with("tailrace_flink_")) return "a Flink job";
  return name.starts_with("tailrace_tmp_") ? "a job that was killed" : "a job with checkpoints";
}

/// SQL that is true of the names that tailrace makes.
std::string IsOurs(std::string_view column) {
  return fmt::format("{} ~ '^tailrace_(flink_|(tmp_)?[0-9a-f]{{16}})'", column);
}

void FindIdleSlots(Examination& exam, Connection& connection, const std::string& wanted) {
  const Rows slots = connection.QueryCatalog(fmt::format(
      R"(SELECT slot_name, {}, database, database = current_database(),
                coalesce(pg_size_pretty(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                                        ELSE pg_current_wal_lsn() END - restart_lsn), 'none'),
                EXISTS (SELECT FROM pg_publication WHERE pubname = slot_name)
         FROM pg_replication_slots
         WHERE slot_type = 'logical' AND NOT active AND slot_name <> {} ORDER BY 1)",
      IsOurs("slot_name"), QuoteLiteral(wanted)));
  for (Rows::Row slot : slots) {
    const std::string name = slot.Text();
    const bool is_ours = slot.Flag();
    const std::string database = slot.Text();
    const bool is_here = slot.Flag();
    Finding finding{"leftovers", Status::kWarning,
                    fmt::format("Nobody is reading the slot {}{}, which keeps {} of WAL. ", name,
                                is_here ? "" : " of the database " + database, slot.Text())};
    if (is_ours) {
      finding.detail += fmt::format(
          "It is of {}, which is down or still in its snapshot, and cannot go on without it. Drop "
          "it only if that job is gone for good.",
          WhoseIs(name));
      finding.statements = {fmt::format("SELECT pg_drop_replication_slot({})", QuoteLiteral(name))};
      if (slot.Flag()) finding.statements.push_back("DROP PUBLICATION " + QuoteIdentifier(name));
    } else {
      finding.detail += "tailrace did not make it.";
    }
    exam.findings.push_back(std::move(finding));
  }
}

void FindIdlePublications(Examination& exam, Connection& connection, const std::string& wanted) {
  const Rows publications = connection.QueryCatalog(
      fmt::format("SELECT pubname FROM pg_publication WHERE {} AND {} AND pubname <> {} ORDER BY 1",
                  IsOurs("pubname"), kPublicationIsUnused, QuoteLiteral(wanted)));
  for (Rows::Row publication : publications) {
    const std::string name = publication.Text();
    exam.findings.push_back(
        {"leftovers",
         Status::kWarning,
         fmt::format("The publication {} has no slot. It is of {}, and keeps no WAL.", name,
                     WhoseIs(name)),
         {"DROP PUBLICATION " + QuoteIdentifier(name)}});
  }
}

}  // namespace

void CheckSchemaIsUsable(Connection& connection, const TableRead& read) {
  const Rows closed = connection.QueryCatalog(
      "SELECT nspname FROM pg_namespace WHERE NOT has_schema_privilege(oid, 'USAGE')");
  const Names readings = read.NameReadings();
  for (Rows::Row row : closed) {
    const std::string schema = QuoteIdentifier(row.Text());
    const auto is_in_it = [&](const std::string& name) { return name.starts_with(schema + '.'); };
    if (std::ranges::none_of(readings, is_in_it)) continue;
    throw Problem(ErrorKind::kPermissionDenied,
                  fmt::format("The role may not use the schema {}.", schema),
                  {fmt::format("GRANT USAGE ON SCHEMA {} TO {}", schema, RoleOf(connection))});
  }
}

std::string CheckPrivileges(Connection& connection, const TableRead& read, const Table& table,
                            TableUse use) {
  const Names needed =
      use == TableUse::kWrite ? Names{"SELECT", "INSERT", "UPDATE", "DELETE"} : Names{"SELECT"};
  Names columns;
  for (const Field& column : read.request.columns) columns.push_back(QuoteLiteral(column.name));
  Names missing = needed;
  std::erase_if(missing, [&](const std::string& privilege) {
    const Oid oid = table.root().oid;
    return Holds(connection, fmt::format("has_table_privilege({}, '{}')", oid, privilege)) ||
           (privilege != "DELETE" &&
            Holds(connection, fmt::format("bool_and(has_column_privilege({}, name, '{}')) "
                                          "FROM unnest(ARRAY[{}]::text[]) name",
                                          oid, privilege, Join(columns))));
  });
  if (missing.empty()) return fmt::format("The role has {}.", Join(needed));
  throw Problem(
      ErrorKind::kPermissionDenied,
      fmt::format("The role lacks {} on {}.", Join(missing), table.label()),
      {fmt::format("GRANT {} ON {} TO {}", Join(missing), table.root().name, RoleOf(connection))});
}

void FindUnfilledColumn(Examination& exam, Connection& connection, const TableRead& read,
                        const Table& table) {
  // A trigger may fill it.
  const Rows required = connection.QueryCatalog(fmt::format(
      R"(SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
         WHERE attrelid = {} AND attnum > 0 AND attnotnull AND NOT atthasdef AND attidentity = ''
           AND typdefault IS NULL
           AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY ({}) AND NOT tgisinternal))",
      table.root().oid, table.MemberOids()));
  for (Rows::Row row : required) {
    const std::string name = row.Text();
    if (Contains(NamesOf(read.request.columns), name)) continue;
    exam.findings.push_back(
        {"columns", Status::kFailed,
         fmt::format("The column '{}' of {} is NOT NULL with no default, and is "
                     "not written. Write it too, or give it a default.",
                     name, table.label())});
  }
}

void ExamineServer(Examination& exam, Connection& connection, const TableRead& read) {
  const auto& slot = read.options.stream.value().slot;
  const std::vector<Problem> problems = FindServerProblems(connection, slot ? 1 : 2);
  for (const Problem& problem : problems)
    exam.findings.push_back({"server", Status::kFailed, problem.what(), problem.statements()});
  if (problems.empty())
    exam.findings.push_back({"server", Status::kOk, "wal_level is logical, and slots are free."});

  exam.Check("replication", [&] {
    read.options.StreamClient(read.context.stop).ConnectForReplication("tailrace");
    return "The role can connect for it.";
  });
  if (!slot) return;
  exam.Check("slot", [&] {
    return fmt::format("{} is free, at {}.", *slot, FormatLsn(CheckUsersSlot(connection, *slot)));
  });
}

void ExamineChanges(Examination& exam, Connection& connection, const TableRead& read,
                    const Table& table, bool mode_is_open) {
  exam.Check("logging", [&] {
    CheckTableIsLoggedAndVisible(table);
    CheckColumnsAreLogged(table, NamesOf(read.request.columns));
    return "The server logs changes of every column.";
  });
  exam.Check("publication", [&] { return CheckPublication(connection, read, table); });

  TableRead tried = read;
  ChangeLogMode& mode = tried.options.stream.value().mode;
  const auto check_identity = [&] {
    CheckReplicaIdentity(connection, tried, table);
    return mode == ChangeLogMode::kUpsert ? "Updates and deletes carry the old key."
                                          : "Updates and deletes carry the old row.";
  };
  if (mode_is_open) mode = ChangeLogMode::kAll;
  if (exam.Check("replica identity", check_identity) || !mode_is_open) return;
  mode = ChangeLogMode::kUpsert;
  if (read.declared_key.empty() || !Examination().Check("", check_identity)) return;
  exam.findings.back().status = Status::kWarning;
  exam.findings.back().detail =
      "Updates and deletes carry only the old key. That serves tailrace sync, tailrace tail and "
      "binlog_change_log_mode='UPSERT', but not the default mode, 'ALL'.";
}

void FindLeftovers(Examination& exam, Connection& connection, const TableRead& read) {
  const StreamOptions& options = read.options.stream.value();
  const size_t before = exam.findings.size();
  FindIdleSlots(exam, connection, options.slot.value_or(""));
  FindIdlePublications(exam, connection, options.publication.value_or(""));
  if (exam.findings.size() == before)
    exam.findings.push_back({"leftovers", Status::kOk, "No slot or publication lies unused."});
}

}  // namespace tailrace::postgres
