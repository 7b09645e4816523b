#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"
#include "postgres/split.h"

namespace tailrace::postgres {

/// A fresh name for one job's publication, slots and replication connections.
std::string NewTemporaryName();

/// What one read needs a publication to send.
struct Wanted {
  Table table;
  /// Rows that fail one of these may be left out.
  Names conditions;
};

/// Conditions are used if the server takes them.
void CreatePublication(const Client& client, Connection& connection, const std::string& name,
                       std::vector<Wanted> reads);
/// For a role that may not make that. `tables` are quoted.
Problem CannotPublish(const Names& labels, const Names& tables);
/// Does nothing if there is none.
void DropPublication(Connection& connection, const std::string& name);

/// A publication that lasts as long as this object, or until another job sweeps it away.
class TemporaryPublication {
 public:
  /// A connection whose application name is `name` must be open, or a sweep could take it.
  TemporaryPublication(Client client, std::string name);
  TemporaryPublication(const TemporaryPublication&) = delete;
  TemporaryPublication& operator=(const TemporaryPublication&) = delete;
  ~TemporaryPublication();

 private:
  Client client_;
  std::string name_;
};

/// SQL that is true of a row of `pg_publication` that no connection or slot is named after.
constexpr std::string_view kPublicationIsUnused =
    "NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = pubname) AND "
    "NOT EXISTS (SELECT FROM pg_replication_slots WHERE starts_with(slot_name, pubname))";

/// Drops the publications of this role's jobs that were killed.
void SweepPublications(Connection& connection);

/// The catalogue rows that decide what it sends of the table. Empty if there is no such
/// publication.
Names PublicationVersion(Connection& connection, const std::string& name, const Table& table);
/// Makes a version what it will be without this member.
void ForgetMember(Names& version, Oid member);

/// Throws unless a user's publication sends every change of every row of these columns.
void CheckPublishesAll(Connection& connection, const std::string& name, const Table& table,
                       const Names& columns);

/// The name of a table among the members that the publication does not cover, if there is one.
std::optional<std::string> FindUnpublished(Connection& connection, const std::string& name,
                                           const Table& table);

}  // namespace tailrace::postgres
