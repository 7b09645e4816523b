#pragma once

#include <functional>
#include <memory>

#include "core/change_batch.h"
#include "plan/plan.h"

namespace tailrace {

/// Passes a batch on. The two halves of an update stay in one, if they came in one.
using Emit = std::function<void(ChangeBatch)>;

/// One step of a running job. Each thread has its own.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual void Process(const ChangeBatch& batch, const Emit& emit) = 0;

  /// True once no input can produce more output.
  virtual bool finished() const { return false; }
};

/// True if the node's operator must see all rows, or waits, and so cannot run on each reader's
/// thread.
bool NeedsOwnThread(const PlanNode& node);

/// For any node but a read, of an optimised plan.
std::unique_ptr<Operator> MakeOperator(const PlanNode& node, const JobContext& context);

using OperatorPtr = std::unique_ptr<Operator>;
OperatorPtr MakeOperator(const FilterStep& step, const PlanNode& node, const JobContext& context);
OperatorPtr MakeOperator(const ProjectStep& step, const PlanNode& node, const JobContext& context);
OperatorPtr MakeOperator(const LimitStep& step, const PlanNode& node, const JobContext& context);
OperatorPtr MakeOperator(const LookupStep& step, const PlanNode& node, const JobContext& context);
OperatorPtr MakeOperator(const FirstChangesStep& step, const PlanNode& node,
                         const JobContext& context);
OperatorPtr MakeOperator(const FunctionStep& step, const PlanNode& node, const JobContext& context);
OperatorPtr MakeOperator(const NormalizeStep& step, const PlanNode& node,
                         const JobContext& context);
OperatorPtr MakeOperator(const RekeyStep& step, const PlanNode& node, const JobContext& context);

}  // namespace tailrace
