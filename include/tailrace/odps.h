#pragma once

#include <stop_token>
#include <vector>

#include "tailrace/data_frame.h"
#include "tailrace/export.h"
#include "tailrace/options.h"
#include "tailrace/readers.h"
#include "tailrace/write_job.h"

namespace tailrace {

/// Reads a MaxCompute table, named by `endpoint`, `project`, `tableName`, `accessId` and
/// `accessKey`. It connects only to infer a schema, which `stop` interrupts.
TAILRACE_EXPORT DataFrame ReadOdps(const Options& options, TableDefinition table = {},
                                   const std::stop_token& stop = {});

/// A MaxCompute table, named in the same way, to append to or upsert. It opens no connection.
TAILRACE_EXPORT Destination ToOdps(const Options& options);

/// Every option that each of the two takes.
TAILRACE_EXPORT std::vector<OptionInfo> ReadOdpsOptions();
TAILRACE_EXPORT std::vector<OptionInfo> WriteOdpsOptions();

}  // namespace tailrace
