#pragma once

#include "hologres/read.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// Checks the table, and fixes where each of its shards is read from.
EnumeratorState PlanRead(const Read& read, Connection& connection, int readers);

/// Throws if a followed table can no longer be followed, and plans its new partitions. The first
/// review of a state that was restored also fills in what is not stored. True if what is stored has
/// changed.
bool ReviewTable(const Read& read, Connection& connection, EnumeratorState& state, bool is_first);

}  // namespace tailrace::hologres
