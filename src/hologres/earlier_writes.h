#pragma once

#include "postgres/client/client.h"
#include "postgres/table.h"

namespace tailrace::hologres {

/// Waits for the writes to this table that the server is running now. Hologres commits each
/// statement by itself, so one whose client has died could still overwrite its successor's rows.
void AwaitEarlierWrites(const postgres::Client& client, const postgres::Table& table);

}  // namespace tailrace::hologres
