#pragma once

#include <optional>

#include "hologres/options.h"
#include "postgres/table_read.h"

namespace tailrace::hologres {

using postgres::BoundColumn;
using postgres::Connection;
using postgres::Rows;
using postgres::Table;
using postgres::WireColumn;

/// One job's read of one table, on a server of either kind.
struct Read : postgres::TableRead {
  /// Connects, to learn the kind of server and how it wants the database's name spelled.
  void Identify();

  HologresOptions hologres;
  /// Not set on PostgreSQL.
  std::optional<Version> engine;
};

}  // namespace tailrace::hologres
