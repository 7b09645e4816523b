#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "runtime/channel.h"

namespace tailrace {

/// Says which thread runs each step of a job's plans, and holds the channels between threads.
///
/// A source's readers also run the steps that judge rows one by one. The first step that needs all
/// rows, or waits, starts a stage: a thread that runs it and those after it. So does each step with
/// two inputs.
class Wiring {
 public:
  /// Takes a node's rows to one of its readers.
  struct Edge {
    /// Null if the job's consumer reads them.
    const PlanNode* node;
    /// Null if the same thread goes on.
    Channel* channel;
    Side side = Side::kLeft;
  };

  struct Stage {
    const PlanNode* node;
    Channel* input;
  };

  /// If it `aligns`, no row overtakes a barrier.
  Wiring(std::span<const Plan> plans, bool aligns);

  const std::vector<const PlanNode*>& reads() const { return reads_; }
  const std::vector<Stage>& stages() const { return stages_; }
  /// One for each plan.
  const std::vector<Channel*>& outputs() const { return outputs_; }

  const std::vector<Edge>& EdgesFrom(const PlanNode& node) const { return edges_.at(&node); }

  const Metrics::Step& NameOf(const PlanNode& node) const { return names_.at(&node); }

  /// Closes the channels that the node's thread feeds with its rows.
  void CloseAfter(const PlanNode& node, EndOfRows end) const;

 private:
  std::map<const PlanNode*, Metrics::Step> names_;
  std::deque<Channel> channels_;
  std::map<const PlanNode*, std::vector<Edge>> edges_;
  std::vector<const PlanNode*> reads_;
  std::vector<Stage> stages_;
  std::vector<Channel*> outputs_;
};

}  // namespace tailrace
