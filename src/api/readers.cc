#include "tailrace/readers.h"

#include <utility>

#include "hologres/options.h"
#include "hologres/source.h"
#include "memory/arrow_source.h"
#include "plan/plan.h"

namespace tailrace {

DataFrame ReadHologres(const Options& options, TableDefinition table, const std::stop_token& stop) {
  return DataFrame(PlanRead(hologres::MakeSource(options, std::move(table), stop)));
}

DataFrame ReadPostgres(const std::string& uri, const std::string& table_name, Options options,
                       TableDefinition table, const std::stop_token& stop) {
  options["uri"] = uri;
  options["tablename"] = table_name;
  options.try_emplace("source.binlog.change-log-mode", "ALL");
  return ReadHologres(options, std::move(table), stop);
}

DataFrame FromArrow(ArrowArrayStream* stream, ArrowInput input,
                    const std::vector<std::string>& names) {
  return DataFrame(PlanRead(memory::MakeArrowSource(stream, input, names)));
}

std::vector<OptionInfo> ReadHologresOptions() { return hologres::ConnectorOptions::Declarations(); }

}  // namespace tailrace
