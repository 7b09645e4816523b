#pragma once

#include <string>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/options.h"
#include "tailrace/write_job.h"

namespace tailrace {

/// A table of a PostgreSQL or Hologres server, named as for `ReadHologres`. Changes are applied by
/// `primary_key`, which must be unique there, or else by the table's own. It opens no connection.
TAILRACE_EXPORT Destination ToHologres(const Options& options,
                                       std::vector<std::string> primary_key = {});

/// The same, with `uri` and `tablename` filled in.
TAILRACE_EXPORT Destination ToPostgres(const std::string& uri, const std::string& table_name,
                                       Options options = {},
                                       std::vector<std::string> primary_key = {});

/// Every option that the two take.
TAILRACE_EXPORT std::vector<OptionInfo> WriteHologresOptions();

}  // namespace tailrace
