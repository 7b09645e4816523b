#pragma once

#include <string>
#include <vector>

#include "core/problem.h"
#include "postgres/table_read.h"

// What a change stream needs of the server and the table. Each failure says how to mend it.
namespace tailrace::postgres {

/// `new_slots` is how many are about to be made.
std::vector<Problem> FindServerProblems(Connection& connection, int new_slots);
/// Throws the first of those.
void CheckServerCanStream(Connection& connection, int new_slots);

/// Gives the columns whose old values every update and delete will carry.
Names CheckTableCanStream(Connection& connection, const TableRead& read, const Table& table,
                          const std::vector<BoundColumn>& columns);

// Its parts. DDL can make the first fail at any time.
void CheckTableIsLoggedAndVisible(const Table& table);
void CheckColumnsAreLogged(const Table& table, const Names& columns);
Names CheckReplicaIdentity(Connection& connection, const TableRead& read, const Table& table);

/// `member` is a quoted name.
[[noreturn]] void FailMissingIdentity(const TableRead& read, const std::string& member);

}  // namespace tailrace::postgres
