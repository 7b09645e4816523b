#include "tailrace/odps.h"

#include <utility>

#include "maxcompute/options.h"
#include "maxcompute/sink.h"
#include "maxcompute/source.h"
#include "plan/plan.h"

namespace tailrace {

DataFrame ReadOdps(const Options& options, TableDefinition table, const std::stop_token& stop) {
  return DataFrame(PlanRead(maxcompute::MakeSource(options, std::move(table), stop)));
}

Destination ToOdps(const Options& options) { return Destination(maxcompute::MakeSink(options)); }

std::vector<OptionInfo> ReadOdpsOptions() { return maxcompute::ReadOptions::Declarations(); }

std::vector<OptionInfo> WriteOdpsOptions() { return maxcompute::WriteOptions::Declarations(); }

}  // namespace tailrace
