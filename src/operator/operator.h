#pragma once

#include <memory>
#include <optional>

#include "core/change_batch.h"
#include "plan/plan.h"

namespace tailrace {

/// One step of a running job. Each thread has its own.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual std::optional<ChangeBatch> Process(ChangeBatch batch) = 0;

  /// True once no input can produce more output.
  virtual bool finished() const { return false; }
};

/// True if the node's operator must see all rows, and so cannot run on each reader's thread.
bool NeedsAllRows(const PlanNode& node);

/// For any node but a read, of an optimised plan.
std::unique_ptr<Operator> MakeOperator(const PlanNode& node);

std::unique_ptr<Operator> MakeOperator(const FilterStep& filter, const PlanNode& node);
std::unique_ptr<Operator> MakeOperator(const ProjectStep& project, const PlanNode& node);
std::unique_ptr<Operator> MakeOperator(const LimitStep& limit, const PlanNode& node);

}  // namespace tailrace
