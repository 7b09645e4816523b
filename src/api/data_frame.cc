#include "tailrace/data_frame.h"

#include <arrow/c/bridge.h>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "plan/lookup_plan.h"

namespace tailrace {

DataFrame DataFrame::Select(std::vector<Expression> columns) const {
  if (columns.empty()) Fail(ErrorKind::kInvalidArgument, "Select at least one column.");
  return DataFrame(Extend(plan_, ProjectStep{std::move(columns)}));
}

DataFrame DataFrame::Filter(Expression predicate) const {
  return DataFrame(Extend(plan_, FilterStep{std::move(predicate)}));
}

DataFrame DataFrame::Limit(int64_t count) const {
  return DataFrame(Extend(plan_, LimitStep{count}));
}

DataFrame DataFrame::Rename(const std::map<std::string, std::string>& names) const {
  std::vector<Expression> columns;
  for (const Field& field : schema()) {
    const auto renamed = names.find(field.name);
    columns.push_back(Col(field.name).Alias(renamed == names.end() ? field.name : renamed->second));
  }
  return Select(std::move(columns));
}

DataFrame DataFrame::JoinAsof(const DataFrame& dimension, const JoinOptions& join) const {
  return DataFrame(PlanLookup(plan_, dimension.plan_, join));
}

const Schema& DataFrame::schema() const { return plan_->output.schema; }

ChangeMode DataFrame::change_mode() const { return plan_->output.change_mode; }

bool DataFrame::is_bounded() const { return plan_->output.bounded; }

void DataFrame::ExportSchema(ArrowSchema* out) const {
  Check(arrow::ExportSchema(*ToArrow(schema()), out));
}

}  // namespace tailrace
