#include "runtime/chain.h"

#include <algorithm>
#include <utility>

#include "plan/explain.h"
#include "runtime/monitor.h"

namespace tailrace {

/// One node of the plan, with all that follows it on this thread. A read has no operator.
class Chain::Link {
 public:
  Link(const PlanNode& node, Chain& chain)
      : node_(node),
        chain_(chain),
        context_(AsSeenBy(chain.wiring_.NameOf(node), chain.context_)),
        state_(node.input ? Headline(node) : "", !node.output.bounded, context_),
        operator_(MakeOperator({node, context_, state_})) {
    chain.links_.push_back(this);
    for (const Wiring::Edge& edge : chain.wiring_.EdgesFrom(node)) {
      if (edge.channel != nullptr) {
        outputs_.emplace_back(*edge.channel, edge.side);
      } else {
        next_.push_back(std::make_unique<Link>(*edge.node, chain));
      }
    }
  }

  const PlanNode& node() const { return node_; }
  OperatorState& state() { return state_; }
  bool has_ended(Side side) const { return Contains(ended_, side); }
  const std::deque<Channel::Input>& outputs() const { return outputs_; }

  bool finished() const {
    return is_closed_ || (std::ranges::all_of(outputs_, &Channel::Input::is_abandoned) &&
                          std::ranges::all_of(next_, &Link::finished));
  }

  void Start() {
    for (const auto& link : next_) link->Start();
    Run([&] { operator_->Start(emit_); });
  }

  void Process(Side side, const ChangeBatch& batch) {
    Run([&] {
      taken_.value().Count(batch);
      side == Side::kLeft ? operator_->Process(batch, emit_)
                          : operator_->ProcessRight(batch, emit_);
    });
  }

  void End(Side side) {
    if (has_ended(side)) return;
    Run([&] { operator_->OnEnd(side, emit_); });
    ended_.push_back(side);
    if (!is_closed_ && std::ssize(ended_) == (node_.right ? 2 : 1)) Close();
  }

  void Skip() {
    for (const auto& link : next_) link->Skip();
    Close();
  }

  void ExpireState() {
    if (!state_.expires()) return;
    Run([&] { state_.Sweep([&](int group, Stamp cutoff) { operator_->Expire(group, cutoff); }); });
  }

  void PassOn(const ChangeBatch& batch) const {
    if (batch.num_rows() == 0) return;
    given_.Count(batch);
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
    is_closed_ = true;
    outputs_.clear();
    for (const auto& link : next_) link->End(Side::kLeft);
    chain_.wiring_.CloseAfter(node_, {});
  }

  const PlanNode& node_;
  const Chain& chain_;
  const JobContext context_;
  const std::optional<Meter> taken_ =
      node_.input ? std::optional(Meter::Before(*context_.metrics)) : std::nullopt;
  const Meter given_ = Meter::After(*context_.metrics);
  OperatorState state_;
  OperatorPtr operator_;
  std::vector<Side> ended_;
  bool is_closed_ = false;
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

void Chain::Resume() {
  for (Link* const link : links_) link->state().Account();
}

void Chain::Skip() { heads_.front()->Skip(); }

void Chain::Push(Side side, const ChangeBatch& batch) { heads_.front()->Process(side, batch); }

void Chain::End(Side side) { heads_.front()->End(side); }

bool Chain::has_ended(Side side) const { return heads_.front()->has_ended(side); }

void Chain::ForEachState(const std::function<void(const PlanNode&, int, KeyedState&)>& visit) {
  for (Link* const link : links_) {
    int part = 0;
    for (KeyedState& state : link->state().parts()) visit(link->node(), part++, state);
  }
}

void Chain::ExpireState() {
  for (Link* const link : links_) link->ExpireState();
}

}  // namespace tailrace
