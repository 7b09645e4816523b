#pragma once

#include <string>
#include <vector>

#include "postgres/client/connection.h"
#include "postgres/table.h"

namespace tailrace::postgres {

/// To the table or from it.
bool HasForeignKey(Connection& connection, const Table& table);

/// By a foreign key.
bool IsReferenced(Connection& connection, const Table& table);

struct CascadeTarget {
  Oid oid;
  std::string name;
};

/// The other tables whose rows a delete in this one can delete or change, the nearest first.
std::vector<CascadeTarget> FindCascadeTargets(Connection& connection, const Table& table);

/// True if `to`, or one of its partitions, is among those of `from`.
bool DeletesCascade(Connection& connection, const Table& from, const Table& to);

}  // namespace tailrace::postgres
