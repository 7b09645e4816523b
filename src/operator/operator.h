#pragma once

#include <functional>
#include <memory>

#include "core/change_batch.h"
#include "plan/plan.h"
#include "state/operator_state.h"

namespace tailrace {

/// Passes a batch on. The two halves of an update stay in one, if they came in one.
using Emit = std::function<void(ChangeBatch)>;

/// One of a step's inputs. Most steps have only the left.
enum class Side : uint8_t { kLeft, kRight };

/// One step of a running job. One thread at a time calls it.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual void Start(const Emit& /*emit*/) {}
  virtual void Process(const ChangeBatch& batch, const Emit& emit) = 0;
  virtual void ProcessRight(const ChangeBatch& batch, const Emit& emit) { Process(batch, emit); }
  /// That input has given all its rows.
  virtual void OnEnd(Side /*side*/, const Emit& /*emit*/) {}

  /// Forgets what the keys of this group have not changed since `cutoff`.
  virtual void Expire(int /*group*/, Stamp /*cutoff*/) {}

  /// True once no input can produce more output.
  virtual bool finished() const { return false; }
};

/// Each part outlives the operator.
struct OperatorContext {
  const StreamProperties& input() const { return node.input->output; }

  const PlanNode& node;
  const JobContext& job;
  OperatorState& state;
};

/// True if the node's operator must see all rows, or waits, and so cannot run on each reader's
/// thread.
bool NeedsOwnThread(const PlanNode& node);

using OperatorPtr = std::unique_ptr<Operator>;

/// For any node but a read, of an optimised plan.
OperatorPtr MakeOperator(const OperatorContext& context);

OperatorPtr MakeOperator(const FilterStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const ProjectStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const LimitStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const FirstChangesStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const LookupStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const FunctionStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const AggregateStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const JoinStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const DeduplicateStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const NormalizeStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const DropStraysStep& step, const OperatorContext& context);
OperatorPtr MakeOperator(const RekeyStep& step, const OperatorContext& context);

}  // namespace tailrace
