#pragma once

#include "postgres/client/connection.h"
#include "postgres/table.h"

namespace tailrace::postgres {

/// To the table or from it.
bool HasForeignKey(Connection& connection, const Table& table);

/// By a foreign key.
bool IsReferenced(Connection& connection, const Table& table);

/// True if deleting rows of one table can delete or change rows of the other, even through a third.
bool DeletesCascade(Connection& connection, const Table& from, const Table& to);

}  // namespace tailrace::postgres
