#pragma once

#include <vector>

#include "postgres/write/dialect.h"

namespace tailrace::postgres {

/// Nets fitted changes into operations on the table. They do not name their columns yet.
std::vector<Operation> MergeIntoOperations(const Target& target, const ChangeBatch& changes);

/// Splits an operation into those that one statement each can run, within the user's caps.
std::vector<Operation> SplitIntoStatements(const Target& target, const Operation& operation);

}  // namespace tailrace::postgres
