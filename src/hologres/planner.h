#pragma once

#include "hologres/catalog.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// Checks the server and the table, and fixes where each shard starts. All splits are ready.
EnumeratorState PlanRead(const Read& read, const postgres::Client& client);

/// Looks for what a binlog does not report. Throws if the table or a partition is no longer the
/// same, and adds the splits of any new partition.
void ReviewTable(const Read& read, Connection& connection, EnumeratorState& state);

}  // namespace tailrace::hologres
