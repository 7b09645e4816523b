#include "runtime/wiring.h"

#include <set>

#include "plan/graph.h"
#include "runtime/monitor.h"

namespace tailrace {

Wiring::Wiring(std::span<const Plan> plans, bool aligns) : names_(NameSteps(plans)) {
  const std::vector<const PlanNode*> nodes = NodesOf(plans);
  bool merges = true;
  for (const PlanNode* const node : nodes) {
    const auto* read = std::get_if<ReadStep>(&node->step);
    if (read == nullptr) continue;
    reads_.push_back(node);
    merges &= !read->source->caps_batches();
  }
  const auto add_channel = [&](int sides) {
    return &channels_.emplace_back(
        ChannelOptions{.merges = merges, .aligns = aligns, .sides = sides});
  };

  std::set<const PlanNode*> run_by_readers(reads_.begin(), reads_.end());
  for (const PlanNode* const node : nodes) {
    if (!node->input) continue;
    const bool follows_readers = run_by_readers.contains(node->input.get());
    Channel* channel = nullptr;
    if (node->right || (follows_readers && NeedsOwnThread(*node))) {
      channel = add_channel(node->right ? 2 : 1);
      stages_.push_back({node, channel});
    } else if (follows_readers) {
      run_by_readers.insert(node);
    }
    edges_[node->input.get()].push_back({node, channel});
    if (node->right) edges_[node->right.get()].push_back({node, channel, Side::kRight});
  }
  for (const Plan& plan : plans) {
    edges_[plan.get()].push_back({nullptr, outputs_.emplace_back(add_channel(1))});
  }
}

void Wiring::CloseAfter(const PlanNode& node, EndOfRows end) const {
  for (const Edge& edge : EdgesFrom(node)) {
    edge.channel != nullptr ? edge.channel->Close(end, edge.side) : CloseAfter(*edge.node, end);
  }
}

}  // namespace tailrace
