#include "hologres/enumerator.h"

#include "hologres/binlog/cursor.h"
#include "hologres/planner.h"
#include "hologres/session.h"

namespace tailrace::hologres {
namespace {

using Phase = ShardSplit::Phase;

/// How many closed shards are asked for news at each review.
constexpr size_t kShardsPerReview = 64;

class Enumerator final : public SplitEnumerator {
 public:
  Enumerator(const Read& read, std::optional<EnumeratorState> saved)
      : session_(read), state_(saved ? *std::move(saved) : session_.client().NewBackoff().Run([&] {
          return PlanRead(read, session_.client());
        })) {}

  int parallelism() const override { return state_.parallelism; }

  std::optional<Split> NextSplit() override {
    while (!state_.ready.empty()) {
      ShardSplit split = std::move(state_.ready.front());
      state_.ready.pop_front();
      if (split.phase != Phase::kBinlog || split.closes_after != 0) return Serialize(split);
      KnownPart& part = state_.parts.at(split.part.Quoted());
      split.closes_at = part.window.closes_at;
      if (IsOpen(part.window)) return Serialize(split);
      part.dormant.push_back(std::move(split));
    }
    return std::nullopt;
  }

  bool SharesReader(const Split& split) const override {
    return ParseSplit(split).phase == Phase::kBinlog;
  }

  bool exhausted() const override {
    return !session_.read().options.stream && state_.unfinished == 0;
  }

  bool is_scanning() const override { return state_.unfinished > 0 || !state_.held.empty(); }

  void OnSplitFinished(const Split& bytes) override {
    ShardSplit split = ParseSplit(bytes);
    if (split.phase == Phase::kBinlog) {
      const bool was_woken = std::exchange(split.closes_after, 0) != 0;
      if (was_woken && --state_.catching_up == 0) review_.Postpone({});
      KnownPart& part = state_.parts.at(split.part.Quoted());
      part.is_drained &= was_woken;
      part.dormant.push_back(std::move(split));
      return;
    }
    --state_.unfinished;
    if (std::exchange(split.phase, Phase::kBinlog) == Phase::kSnapshot)
      state_.held.push_back(std::move(split));
    behind_snapshots_.reset();
  }

  void OnSplitReturned(const Split& split) override { state_.ready.push_front(ParseSplit(split)); }

  bool awaits_checkpoint() const override { return state_.unfinished == 0 && !state_.held.empty(); }

  std::string SaveState(CheckpointId checkpoint) override {
    if (awaits_checkpoint() && !behind_snapshots_) behind_snapshots_ = checkpoint;
    return Serialize(state_);
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    if (!behind_snapshots_ || checkpoint < *behind_snapshots_) return;
    behind_snapshots_.reset();
    MakeReady(state_.held);
  }

  void KeepAlive() override {
    if (!session_.read().options.stream || !review_.Due()) return;
    session_.client().WithConnection([&](Connection& connection) {
      ReviewTable(session_.read(), connection, state_);
      try {
        OpenPartitions(connection);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kNotFound)
          throw;  // Just dropped; the next review sees to it.
      }
    });
  }

 private:
  bool IsOpen(const Window& window) {
    return window.closes_at == 0 ||
           (window.opens_at <= session_.ServerNow() && session_.ServerNow() < window.closes_at);
  }

  void MakeReady(std::vector<ShardSplit>& splits) {
    std::ranges::move(std::exchange(splits, {}), std::back_inserter(state_.ready));
  }

  /// Opens those whose time has come and then, one at a time, closed ones that have changes.
  void OpenPartitions(Connection& connection) {
    for (auto& [name, part] : state_.parts) {
      if (IsOpen(part.window)) MakeReady(part.dormant);
    }
    size_t asked = 0;
    for (size_t tried = 0;
         tried < state_.parts.size() && asked < kShardsPerReview && state_.catching_up == 0;
         ++tried) {
      auto next = state_.parts.upper_bound(last_asked_);
      if (next == state_.parts.end()) next = state_.parts.begin();
      asked += next->second.dormant.size();
      WakeShardsWithChanges(connection, next->second);
      last_asked_ = next->first;
    }
  }

  void WakeShardsWithChanges(Connection& connection, KnownPart& part) {
    if (part.dormant.empty()) return;
    Cursors cursors(connection, part.identity.Quoted());
    for (auto split = part.dormant.begin(); split != part.dormant.end();) {
      const Position latest = cursors.Latest(split->shard);
      if (latest.lsn <= split->position.seen_lsn) {
        split++->position.complete_until = latest.complete_until;
        continue;
      }
      split->closes_at = latest.complete_until;
      split->closes_after = latest.lsn;
      ++state_.catching_up;
      state_.ready.push_back(std::move(*split));
      split = part.dormant.erase(split);
    }
    part.is_drained = true;  // Those that were woken come back only when they are.
  }

  Session session_;
  EnumeratorState state_;
  /// The first checkpoint that has the rows of all finished snapshots before it.
  std::optional<CheckpointId> behind_snapshots_;
  Periodic review_{std::chrono::seconds(1)};
  std::string last_asked_;
};

}  // namespace

std::unique_ptr<SplitEnumerator> MakeEnumerator(const Read& read) {
  return std::make_unique<Enumerator>(read, std::nullopt);
}

std::unique_ptr<SplitEnumerator> RestoreEnumerator(const Read& read, const std::string& state) {
  return std::make_unique<Enumerator>(read, ParseEnumeratorState(state));
}

}  // namespace tailrace::hologres
