#include "tailrace/readers.h"

#include <utility>

#include "plan/plan.h"
#include "postgres/read_options.h"
#include "postgres/source.h"

namespace tailrace {

DataFrame ReadHologres(const Options& options, TableDefinition table, const std::stop_token& stop) {
  return DataFrame(PlanRead(postgres::MakeSource(options, std::move(table), stop)));
}

DataFrame ReadPostgres(const std::string& uri, const std::string& table_name, Options options,
                       TableDefinition table) {
  options["uri"] = uri;
  options["tablename"] = table_name;
  return ReadHologres(options, std::move(table));
}

std::vector<OptionInfo> ReadHologresOptions() { return postgres::ReadOptions::Declarations(); }

}  // namespace tailrace
