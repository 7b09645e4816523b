#pragma once

#include <string>

#include "maxcompute/client/client.h"

namespace tailrace::maxcompute {

/// Runs a statement in the client's project and schema, and waits for its end. It must be harmless
/// to run twice, since a request whose answer is lost is sent again.
void RunSql(Client& client, const std::string& statement, const std::string& action);

}  // namespace tailrace::maxcompute
