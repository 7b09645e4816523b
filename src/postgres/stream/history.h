#pragma once

#include "postgres/client/connection.h"
#include "postgres/split.h"

// A server that was restored from a copy of its disk has its identity and its slots, and soon
// writes other changes at the positions that a stream has passed.
namespace tailrace::postgres {

/// Throws unless the log before the split's position is the one that it has read. No other client
/// may be reading the slot.
void CheckSameHistory(Connection& connection, const StreamSplit& split);

[[noreturn]] void FailHistoryDiffers(const StreamSplit& split);

}  // namespace tailrace::postgres
