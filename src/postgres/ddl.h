#pragma once

#include <string>

#include "postgres/client/connection.h"
#include "tailrace/tables.h"

namespace tailrace::postgres {

/// `table` is a quoted name. It asks the server which of the model's stored types it has.
std::string CreateTableStatement(Connection& connection, const std::string& table,
                                 const TableDescription& model, bool is_hologres);

}  // namespace tailrace::postgres
