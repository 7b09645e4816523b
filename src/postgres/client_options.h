#pragma once

#include <optional>
#include <string>

#include "core/job_config.h"
#include "core/option_reader.h"
#include "postgres/client/client.h"

// The options that readers and writers share.
namespace tailrace::postgres {

/// The most that one lookup or write uses, with a thread for each.
constexpr int64_t kMostConnections = 256;

/// As the user typed it.
std::string ReadTableName(OptionReader& read);
ClientOptions ReadClient(OptionReader& read);

/// The pool's size, unless more connections would only compete for this machine's cores.
int64_t UsefulConnections(const ClientOptions& client, const Connection& connection,
                          const JobConfig& config);

/// Throws unless the server and the table are named, and well.
void CheckComplete(const ClientOptions& client, const std::string& table);

}  // namespace tailrace::postgres
