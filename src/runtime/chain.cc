#include "runtime/chain.h"

#include <algorithm>
#include <utility>

#include "plan/explain.h"

namespace tailrace {

/// One node of the plan, with all that follows it on this thread. A read has no operator.
class Chain::Link {
 public:
  Link(const PlanNode& node, Chain& chain)
      : node_(node),
        chain_(chain),
        state_(node.input ? Headline(node) : "", !node.output.bounded, chain.context_),
        operator_(MakeOperator({node, chain.context_, state_})),
        open_sides_(node.right ? 2 : 1) {
    chain.links_.push_back(this);
    for (const Wiring::Edge& edge : chain.wiring_.EdgesFrom(node)) {
      if (edge.channel != nullptr) {
        outputs_.emplace_back(*edge.channel, edge.side);
      } else {
        next_.push_back(std::make_unique<Link>(*edge.node, chain));
      }
    }
  }

  const std::deque<Channel::Input>& outputs() const { return outputs_; }

  bool finished() const {
    return open_sides_ == 0 || (std::ranges::all_of(outputs_, &Channel::Input::is_abandoned) &&
                                std::ranges::all_of(next_, &Link::finished));
  }

  void Start() {
    for (const auto& link : next_) link->Start();
    Run([&] { operator_->Start(emit_); });
  }

  void Process(Side side, const ChangeBatch& batch) {
    Run([&] {
      side == Side::kLeft ? operator_->Process(batch, emit_)
                          : operator_->ProcessRight(batch, emit_);
    });
  }

  void End(Side side) {
    Run([&] { operator_->OnEnd(side, emit_); });
    if (open_sides_ == 0) return;
    if (--open_sides_ == 0) Close();
  }

  void ExpireState() {
    if (!state_.expires()) return;
    Run([&] { state_.Sweep([&](int group, Stamp cutoff) { operator_->Expire(group, cutoff); }); });
  }

  void PassOn(const ChangeBatch& batch) const {
    if (batch.num_rows() == 0) return;
    for (const Channel::Input& output : outputs_) {
      if (chain_.cancel_) output.WaitForRoom(Clock::now() + kForever, *chain_.cancel_);
      output.Push(batch);
    }
    if (chain_.cancel_) ThrowIfStopped(*chain_.cancel_);
    for (const auto& link : next_) link->Process(Side::kLeft, batch);
  }

 private:
  void Run(const std::function<void()>& call) {
    if (finished()) return;
    state_.ReadClock();
    call();
    state_.Account();
    if (operator_->finished()) Close();
  }

  void Close() {
    open_sides_ = 0;
    outputs_.clear();
    for (const auto& link : next_) link->End(Side::kLeft);
    chain_.wiring_.CloseAfter(node_, {});
  }

  const PlanNode& node_;
  const Chain& chain_;
  OperatorState state_;
  OperatorPtr operator_;
  int open_sides_;
  std::deque<Channel::Input> outputs_;
  std::vector<std::unique_ptr<Link>> next_;
  const Emit emit_ = [this](const ChangeBatch& batch) { PassOn(batch); };
};

Chain::Chain(std::span<const PlanNode* const> reads, const Wiring& wiring,
             const JobContext& context)
    : wiring_(wiring), context_(context) {
  for (const PlanNode* const read : reads) heads_.push_back(std::make_unique<Link>(*read, *this));
}

Chain::Chain(const PlanNode& first, const Wiring& wiring, const JobContext& context,
             std::stop_token cancel)
    : wiring_(wiring), context_(context), cancel_(std::move(cancel)) {
  heads_.push_back(std::make_unique<Link>(first, *this));
}

Chain::~Chain() = default;

void Chain::Push(Barrier barrier) {
  for (const Link* const link : links_) {
    for (const Channel::Input& output : link->outputs()) output.Push(barrier);
  }
}

bool Chain::finished() const { return std::ranges::all_of(heads_, &Link::finished); }

void Chain::Push(int table, const ChangeBatch& batch) { heads_.at(table)->PassOn(batch); }

bool Chain::WaitForRoom(Deadline deadline, const std::stop_token& stop) const {
  return std::ranges::all_of(links_, [&](const Link* link) {
    return std::ranges::all_of(link->outputs(), [&](const Channel::Input& output) {
      return output.WaitForRoom(deadline, stop);
    });
  });
}

void Chain::Start() { heads_.front()->Start(); }

void Chain::Push(Side side, const ChangeBatch& batch) { heads_.front()->Process(side, batch); }

void Chain::End(Side side) { heads_.front()->End(side); }

void Chain::ExpireState() {
  for (Link* const link : links_) link->ExpireState();
}

}  // namespace tailrace
