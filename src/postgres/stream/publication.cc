#include "postgres/stream/publication.h"

#include <map>

#include "core/log.h"
#include "core/random_name.h"
#include "postgres/client/server_error.h"

namespace tailrace::postgres {
namespace {

constexpr std::string_view kPrefix = "tailrace_tmp_";

/// Whatever the role's defaults are.
std::string InWritingTransaction(std::string_view statement) {
  return fmt::format(
      "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SET LOCAL search_path = pg_catalog; SET "
      "LOCAL statement_timeout = 0; {}; "
      "COMMIT",
      statement);
}

std::string Drop(const std::string& name) {
  return InWritingTransaction("DROP PUBLICATION IF EXISTS " + QuoteIdentifier(name));
}

/// A published table with no replica identity refuses updates. So new partitions are published
/// only if they are born with one, through the parent's primary key.
std::vector<Member> MembersToPublish(const Table& table) {
  const UniqueKey* key = table.primary_key();
  if (table.root().kind == relkind::kPartitioned && key != nullptr && key->immediate &&
      !table.has_fixed_partitions) {
    return {table.root()};
  }
  std::vector<Member> leaves = table.members;
  std::erase_if(leaves, [](const Member& member) { return member.kind != relkind::kTable; });
  return leaves;
}

bool HasRowFilter(const Wanted& read) {
  const Table& table = read.table;
  return !read.conditions.empty() && table.root().kind == relkind::kTable &&
         table.members.size() == 1;
}

/// A member has one filter for all who read it, so that passes what any of them wants.
std::string RowFilterOf(Oid member, const std::vector<Wanted>& reads) {
  Names alternatives;
  for (const Wanted& read : reads) {
    if (read.table.FindMember(member) == nullptr) continue;
    if (!HasRowFilter(read)) return "";
    alternatives.push_back(Join(read.conditions, " AND "));
  }
  return fmt::format(" WHERE (({}))", Join(alternatives, ") OR ("));
}

std::string TablesToPublish(const std::vector<Wanted>& reads) {
  // In the order of OIDs, so that two jobs take their locks in the same order.
  std::map<Oid, std::string> members;
  for (const Wanted& read : reads) {
    for (const Member& member : MembersToPublish(read.table)) members[member.oid] = member.name;
  }
  Names items;
  for (const auto& [oid, name] : members) items.push_back("ONLY " + name + RowFilterOf(oid, reads));
  return items.empty() ? "" : "FOR TABLE " + Join(items);
}

/// A join of the table's leaves `c` with how they are published, `p`.
std::string LeavesAndTheirPublishing(const std::string& name, const Table& table) {
  return fmt::format(
      R"(pg_class c JOIN pg_namespace n ON n.oid = relnamespace
         LEFT JOIN pg_publication_tables p ON (pubname, schemaname, tablename) = ({}, nspname, relname)
         WHERE c.oid = ANY ({}) AND relkind = 'r')",
      QuoteLiteral(name), table.MemberOids());
}

}  // namespace

std::string NewTemporaryName() { return std::string(kPrefix) + RandomName(); }

TemporaryPublication::TemporaryPublication(Client client, std::string name)
    : client_(std::move(client)), name_(std::move(name)) {}

TemporaryPublication::~TemporaryPublication() {
  // The job has been told to stop, so this needs a patience of its own.
  const Client client(client_.options(), {{}, std::chrono::milliseconds(400), "nothing"});
  try {
    client.Acquire()->Query(Drop(name_));
  } catch (const std::exception&) {
    LogWarning(fmt::format(
        "Could not drop the publication {}. It holds no WAL, and the next stream will remove it.",
        name_));
  }
}

void DropPublication(Connection& connection, const std::string& name) {
  // A standby would refuse even to look.
  const Rows found = connection.QueryCatalog(
      fmt::format("SELECT FROM pg_publication WHERE pubname = {}", QuoteLiteral(name)));
  if (!found.empty()) connection.Query(Drop(name));
}

Problem CannotPublish(const Names& labels, const Names& tables) {
  const std::string statement = "CREATE PUBLICATION tailrace FOR TABLE " + Join(tables);
  return {ErrorKind::kPermissionDenied,
          fmt::format("To publish {}, the role must be the owner and have CREATE on the database. "
                      "Otherwise have the owner run: {}; and set the option 'publication.name' to "
                      "'tailrace' (in Python, through extra_options).",
                      Join(labels), statement),
          {statement}};
}

void CreatePublication(const Client& client, Connection& connection, const std::string& name,
                       std::vector<Wanted> reads) {
  const auto drop_conditions = [&] {
    for (Wanted& read : reads) read.conditions.clear();
  };
  if (connection.server_version() < 150'000) drop_conditions();
  Names labels;
  Names roots;
  for (const Wanted& read : reads) {
    if (Contains(roots, read.table.root().name)) continue;
    labels.push_back(read.table.label());
    roots.push_back(read.table.root().name);
  }
  const std::string statement =
      fmt::format("CREATE PUBLICATION {} {}", QuoteIdentifier(name), TablesToPublish(reads));
  try {
    client.QueryReportingWaits(connection, InWritingTransaction(statement),
                               "Publishing " + Join(labels));
  } catch (const ServerError& error) {
    if (std::ranges::any_of(reads, HasRowFilter) &&
        error.code() == sqlstate::kFeatureNotSupported) {
      // Row filters cannot use domains, enums or users' collations.
      connection.Query("ROLLBACK");
      drop_conditions();
      CreatePublication(client, connection, name, std::move(reads));
    } else if (error.kind() == ErrorKind::kPermissionDenied) {
      Fail(error.kind(), "{} {}", CannotPublish(labels, roots).what(), error.what());
    } else {
      throw;
    }
  }
}

void SweepPublications(Connection& connection) {
  const Rows unused = connection.QueryCatalog(fmt::format(
      R"(SELECT pubname FROM pg_publication
         WHERE pubname ~ '^{}[0-9a-f]{{16}}$' AND pg_has_role(pubowner, 'USAGE') AND {})",
      kPrefix, kPublicationIsUnused));
  for (Rows::Row row : unused) {
    try {
      connection.Query(Drop(row.Text()));
    } catch (const ServerError& error) {
      if (error.kind() == ErrorKind::kConnectionFailed) throw;
      connection.Query("ROLLBACK");  // Another job swept it at the same moment.
    }
  }
}

Names PublicationVersion(Connection& connection, const std::string& name, const Table& table) {
  const std::string_view schemas =
      connection.server_version() >= 150'000
          ? "ARRAY(SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid ORDER BY 1)"
          : "NULL";
  const Rows version = connection.QueryCatalog(fmt::format(
      R"(SELECT concat(p.oid, ':', p.xmin, {}) ||
                ARRAY(SELECT concat(prrelid, '=', oid) FROM pg_publication_rel
                      WHERE prpubid = p.oid
                        AND prrelid = ANY ({} || ARRAY(SELECT pg_partition_ancestors({})::oid))
                      ORDER BY oid)
         FROM pg_publication p WHERE pubname = {})",
      schemas, table.MemberOids(), table.root().oid, QuoteLiteral(name)));
  return version.empty() ? Names() : version[0].List();
}

void ForgetMember(Names& version, Oid member) {
  std::erase_if(version, [prefix = fmt::format("{}=", member)](const std::string& row) {
    return row.starts_with(prefix);
  });
}

std::optional<std::string> FindUnpublished(Connection& connection, const std::string& name,
                                           const Table& table) {
  const Rows missing = connection.QueryCatalog(fmt::format(
      "SELECT c.oid FROM {} AND pubname IS NULL", LeavesAndTheirPublishing(name, table)));
  if (missing.empty()) return std::nullopt;
  return table.FindMember(missing[0].Number<Oid>())->name;
}

void CheckPublishesAll(Connection& connection, const std::string& name, const Table& table,
                       const Names& columns) {
  const std::string quoted = QuoteIdentifier(name);
  const Rows found = connection.QueryCatalog(
      fmt::format("SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot "
                  "FROM pg_publication WHERE pubname = {}",
                  QuoteLiteral(name)));
  if (found.empty()) {
    FailUntil(ErrorKind::kNotFound, fmt::format("There is no publication {}.", quoted),
              fmt::format("CREATE PUBLICATION {} FOR TABLE {}", quoted, table.root().name));
  }
  Rows::Row publication = found[0];
  if (!publication.Flag()) {
    FailUntil(ErrorKind::kSetup,
              fmt::format("The publication {} leaves out some kinds of change.", quoted),
              fmt::format("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate')",
                          quoted));
  }
  if (publication.Flag() && table.root().kind == relkind::kPartitioned) {
    Fail(ErrorKind::kSetup,
         "The publication {} has publish_via_partition_root, which hides the truncation and the "
         "replica identity of a partition. Use a publication without it.",
         quoted);
  }
  if (const auto missing = FindUnpublished(connection, name, table)) {
    FailUntil(ErrorKind::kSetup,
              fmt::format("The publication {} does not cover {}.", quoted, *missing),
              fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, *missing));
  }
  if (connection.server_version() < 150'000) return;
  const Rows limits = connection.QueryCatalog(
      fmt::format("SELECT rowfilter, attnames FROM {}", LeavesAndTheirPublishing(name, table)));
  for (Rows::Row leaf : limits) {
    if (!leaf.Text().empty() || !ContainsAll(leaf.List(), columns)) {
      Fail(ErrorKind::kSetup,
           "The publication {} has a row filter or a column list that leaves out part of {}, so "
           "its changes would not match the table. Use a publication without one.",
           quoted, table.label());
    }
  }
}

}  // namespace tailrace::postgres
