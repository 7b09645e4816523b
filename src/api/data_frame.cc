#include "tailrace/data_frame.h"

#include <arrow/c/bridge.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "expression/resolve.h"
#include "plan/function_plan.h"
#include "plan/lookup_plan.h"

namespace tailrace {

DataFrame DataFrame::Select(std::vector<Expression> columns) const {
  if (columns.empty()) Fail(ErrorKind::kInvalidArgument, "Select at least one column.");
  columns = ExpandFlattened(columns, plan_->output.schema);
  auto [input, lifted] = LiftUserCalls(plan_, std::move(columns));
  return DataFrame(Extend(std::move(input), ProjectStep{std::move(lifted)}));
}

DataFrame DataFrame::Filter(const Expression& predicate) const {
  return DataFrame(FilterWithUserCalls(plan_, predicate));
}

DataFrame DataFrame::Map(const Udf& function) const {
  return DataFrame(MapWithUserFunction(plan_, function.definition()));
}

DataFrame DataFrame::Limit(int64_t count) const {
  return DataFrame(Extend(plan_, LimitStep{count}));
}

DataFrame DataFrame::JoinAsof(const DataFrame& dimension, const JoinOptions& join) const {
  std::vector<Expression> keys;
  for (const JoinKey& key : join.by) keys.push_back(key.left);
  const auto [input, lifted] = LiftUserCalls(plan_, std::move(keys));
  JoinOptions lookup = join;
  for (size_t i = 0; i < lifted.size(); ++i) lookup.by[i].left = lifted[i];
  const Plan joined = PlanLookup(input, dimension.plan_, lookup);
  Names kept = NamesOf(joined->output.schema);
  kept.erase(kept.begin() + std::ssize(schema()), kept.begin() + std::ssize(input->output.schema));
  return DataFrame(KeepColumns(joined, kept));
}

const Schema& DataFrame::schema() const { return plan_->output.schema; }

ChangeMode DataFrame::change_mode() const { return plan_->output.change_mode; }

bool DataFrame::is_bounded() const { return plan_->output.bounded; }

void DataFrame::ExportSchema(ArrowSchema* out) const {
  Check(arrow::ExportSchema(*ToArrow(schema()), out));
}

}  // namespace tailrace
