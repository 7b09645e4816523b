#include "postgres/stream/preflight.h"

namespace tailrace::postgres {
namespace {

void CheckKeyIsImmediate(const TableRead& read, const Table& table) {
  const auto holds_at_once = [&](const UniqueKey& key) {
    return key.immediate && ContainsAll(read.declared_key, key.columns);
  };
  if (std::ranges::any_of(table.keys, holds_at_once)) return;
  Fail(ErrorKind::kSetup,
       "The key ({}) of {} is DEFERRABLE, so two rows can share it for a moment and UPSERT would "
       "lose one. Use binlog_change_log_mode='ALL'.",
       Join(read.declared_key), table.label());
}

std::string FullIdentityFor(const std::string& member) {
  return fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", member);
}

/// The message names the first of the members.
Problem MissingIdentity(const TableRead& read, const Names& members) {
  Names statements;
  for (const std::string& member : members) statements.push_back(FullIdentityFor(member));
  const std::string message =
      read.options.stream.value().mode == ChangeLogMode::kUpsert
          ? fmt::format(
                "Updates and deletes of {} do not carry the old key ({}). Run: {}; or make "
                "that key its replica identity.",
                members.front(), Join(read.declared_key), statements.front())
          : fmt::format(
                "Updates and deletes of {} do not carry the old row. Run: {}; or, if it has a "
                "primary key, read that too and use binlog_change_log_mode='UPSERT'.",
                members.front(), statements.front());
  return {ErrorKind::kSetup, message, std::move(statements)};
}

}  // namespace

Names CheckReplicaIdentity(Connection& connection, const TableRead& read, const Table& table) {
  const bool key_is_enough = read.options.stream.value().mode == ChangeLogMode::kUpsert;
  if (key_is_enough) CheckKeyIsImmediate(read, table);
  const Rows leaves = connection.QueryCatalog(fmt::format(
      R"(SELECT c.oid, relreplident = 'f',
                ARRAY(SELECT attname FROM pg_index, generate_series(0, indnkeyatts - 1) n, pg_attribute
                      WHERE indrelid = c.oid AND indimmediate AND indisvalid
                        AND attrelid = c.oid AND attnum = indkey[n]
                        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
         FROM pg_class c WHERE c.oid = ANY ({}) AND relkind = 'r')",
      table.MemberOids()));
  Names carried;
  Names lacking;
  for (const Column& column : table.columns) carried.push_back(column.name);
  for (Rows::Row leaf : leaves) {
    const Member& member = *table.FindMember(leaf.Number<Oid>());
    if (leaf.Flag()) continue;
    const Names identity = leaf.List();
    if (!key_is_enough || !ContainsAll(identity, read.declared_key)) lacking.push_back(member.name);
    std::erase_if(carried, [&](const std::string& name) { return !Contains(identity, name); });
  }
  if (!lacking.empty()) throw MissingIdentity(read, lacking);
  return carried;
}

std::vector<Problem> FindServerProblems(Connection& connection, int new_slots) {
  std::vector<Problem> problems;
  const auto require = [&](bool condition, std::string_view problem, Names statements = {}) {
    if (condition) return;
    problems.emplace_back(ErrorKind::kSetup, fmt::format("{} Or read with binlog=False.", problem),
                          std::move(statements));
  };
  require(connection.server_version() >= 140'000, "Changes need PostgreSQL 14 or later.");
  const Rows facts = connection.QueryCatalog(
      R"(SELECT current_setting('wal_level') = 'logical', pg_is_in_recovery(),
                current_setting('synchronous_standby_names') LIKE '%*%',
                current_setting('max_replication_slots'), (SELECT count(*) FROM pg_replication_slots))");
  Rows::Row fact = facts[0];
  require(fact.Flag(),
          "Changes need wal_level = logical. Run ALTER SYSTEM SET wal_level = logical, and restart "
          "the server.",
          {"ALTER SYSTEM SET wal_level = logical"});
  require(!fact.Flag(), "This server is a standby; changes must be read from the primary.");
  require(!fact.Flag(),
          "synchronous_standby_names holds '*', so the server would take this stream for a standby "
          "that keeps its commits safe. Name the real standbys in that setting.");
  const int all_slots = fact.Number<int>();
  const int used_slots = fact.Number<int>();
  require(all_slots - used_slots >= new_slots,
          fmt::format("This stream needs {} free replication slots, and the server has {}. Raise "
                      "max_replication_slots and restart the server, or drop unused slots (see "
                      "pg_replication_slots).",
                      new_slots, all_slots - used_slots),
          {fmt::format("ALTER SYSTEM SET max_replication_slots = {}", used_slots + new_slots)});
  return problems;
}

void CheckServerCanStream(Connection& connection, int new_slots) {
  const std::vector<Problem> problems = FindServerProblems(connection, new_slots);
  if (!problems.empty()) throw Problem(problems.front());
}

void CheckTableIsLoggedAndVisible(const Table& table) {
  for (const Member& member : table.members) {
    if (member.kind != relkind::kTable && member.kind != relkind::kPartitioned) {
      Fail(ErrorKind::kSetup,
           "{} is a view or a foreign table, whose changes PostgreSQL does not log. Read it with "
           "binlog=False.",
           member.name);
    }
    if (!member.logged && member.kind == relkind::kTable) {
      const std::string statement = fmt::format("ALTER TABLE {} SET LOGGED", member.name);
      throw Problem(ErrorKind::kSetup,
                    fmt::format("{} is unlogged, so it has no changes to read. Run {}, or read "
                                "with binlog=False.",
                                member.name, statement),
                    {statement});
    }
  }
  if (table.row_security) {
    Fail(ErrorKind::kSetup,
         "Row-level security hides rows of {} from this role, but not from a change stream. Use a "
         "role with BYPASSRLS, or read with binlog=False.",
         table.label());
  }
}

void CheckColumnsAreLogged(const Table& table, const Names& columns) {
  for (const std::string& name : columns) {
    if (table.FindColumn(name)->generated) {
      Fail(ErrorKind::kSetup,
           "The column '{}' of {} is generated, and PostgreSQL leaves such columns out of a change "
           "stream. Leave it out too, with columns= or select(), or read with binlog=False.",
           name, table.label());
    }
  }
}

Names CheckTableCanStream(Connection& connection, const TableRead& read, const Table& table,
                          const std::vector<BoundColumn>& columns) {
  CheckTableIsLoggedAndVisible(table);
  const Names physical = PhysicalNames(columns);
  CheckColumnsAreLogged(table, physical);
  // Replication itself would let the role read what it may not select.
  connection.Query(
      fmt::format("SELECT {} FROM {} LIMIT 0", QuoteIdentifiers(physical), table.root().name));
  return CheckReplicaIdentity(connection, read, table);
}

void FailMissingIdentity(const TableRead& read, const std::string& member) {
  throw MissingIdentity(read, {member});
}

}  // namespace tailrace::postgres
