#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tailrace/data_frame.h"
#include "tailrace/data_type.h"
#include "tailrace/export.h"
#include "tailrace/options.h"

namespace tailrace {

struct TableDefinition {
  /// Left out, the columns and the primary key come from the server's catalogue.
  std::optional<Schema> schema = std::nullopt;
  std::vector<std::string> primary_key = {};
};

/// Reads a table of a PostgreSQL or Hologres server, named by `endpoint`, `dbname`, `username` and
/// `password`, or by a libpq `uri`. It connects only to infer a schema, which `stop` interrupts.
TAILRACE_EXPORT DataFrame ReadHologres(const Options& options, TableDefinition table = {},
                                       const std::stop_token& stop = {});

/// The same, with `uri` and `tablename` filled in, and the change-log mode `ALL` by default.
TAILRACE_EXPORT DataFrame ReadPostgres(const std::string& uri, const std::string& table_name,
                                       Options options = {}, TableDefinition table = {},
                                       const std::stop_token& stop = {});

enum class ArrowInput : uint8_t {
  kKeep,      ///< Read to its end at once, with no copy where the layout allows.
  kReadOnce,  ///< Read by the first job, as it goes. A second job fails.
};

/// Takes over an Arrow stream, in any layout. `names`, if there are any, replace its columns' own.
TAILRACE_EXPORT DataFrame FromArrow(ArrowArrayStream* stream, ArrowInput input = ArrowInput::kKeep,
                                    const std::vector<std::string>& names = {});

/// Every option that the two readers take.
TAILRACE_EXPORT std::vector<OptionInfo> ReadHologresOptions();

}  // namespace tailrace
