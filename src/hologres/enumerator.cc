#include "hologres/enumerator.h"

#include "connector/saved_state.h"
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
  Enumerator(const Read& read, std::optional<EnumeratorState> saved) : session_(read) {
    const postgres::Client& client = session_.client();
    const int64_t spare = client.NewBackoff().Run([&] { return client.SpareCapacity(); });
    readers_ = static_cast<int>(std::clamp<int64_t>(spare, 1, read.context.config.parallelism));
    if (!saved) {
      state_ = client.WithConnection(
          [&](Connection& connection) { return PlanRead(read, connection, readers_); });
      return;
    }
    state_ = *std::move(saved);
    // What happened while the job was down must show before any row is read.
    if (read.options.stream) Review(/*is_first=*/true);
  }

  int parallelism() const override { return std::min(readers_, state_.most_readers); }

  std::optional<Split> NextSplit() override {
    while (!state_.ready.empty()) {
      saved_.NoteChange();
      ShardSplit split = std::move(state_.ready.front());
      state_.ready.pop_front();
      if (split.phase != Phase::kBinlog || split.is_woken) return Serialize(split);
      const KnownPart& part = state_.parts.at(split.part.Quoted());
      split.closes_at = part.window.closes_at;
      if (IsOpen(part)) return Serialize(split);
      PutToSleep(split);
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
    saved_.NoteChange();
    ShardSplit split = ParseSplit(bytes);
    if (std::exchange(split.is_abandoned, false) && !IsMissing(split.part)) {
      state_.ready.push_back(std::move(split));
    } else if (split.phase == Phase::kBinlog) {
      if (split.is_woken && --state_.catching_up == 0) review_.Postpone({});
      PutToSleep(split);
    } else {
      --state_.unfinished;
      if (std::exchange(split.phase, Phase::kBinlog) == Phase::kSnapshot)
        state_.held.push_back(std::move(split));
      behind_snapshots_.reset();
    }
  }

  void OnSplitReturned(const Split& split) override {
    saved_.NoteChange();
    state_.ready.push_front(ParseSplit(split));
  }

  bool awaits_checkpoint() const override { return state_.unfinished == 0 && !state_.held.empty(); }
  bool can_save() const override { return state_.unfinished == 0 || saved_.is_affordable(); }

  std::string SaveState(CheckpointId checkpoint) override {
    if (awaits_checkpoint() && !behind_snapshots_) behind_snapshots_ = checkpoint;
    return saved_.Get([&] { return Serialize(state_); });
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    if (!behind_snapshots_ || checkpoint < *behind_snapshots_) return;
    behind_snapshots_.reset();
    saved_.NoteChange();
    std::ranges::move(std::exchange(state_.held, {}), std::back_inserter(state_.ready));
  }

  void KeepAlive() override {
    if (!session_.read().options.stream || !review_.Due()) return;
    Review();
    OpenPartitions();
    try {
      session_.client().WithConnection([&](Connection& connection) { AskClosedOnes(connection); });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;  // Just dropped; the next review sees to it.
    }
    if (note_quiet_.Due()) saved_.NoteChange();
  }

 private:
  void Review(bool is_first = false) {
    bool was_cut_short = false;  // If so, it may have changed more than it says.
    session_.client().WithConnection([&](Connection& connection) {
      const bool is_retry = std::exchange(was_cut_short, true);
      if (ReviewTable(session_.read(), connection, state_, is_first || is_retry) || is_retry)
        saved_.NoteChange();
    });
  }

  bool IsMissing(const PartName& name) {
    if (!state_.parts.at(name.Quoted()).is_missing) Review();
    return state_.parts.at(name.Quoted()).is_missing;
  }

  bool IsOpen(const KnownPart& part) {
    const auto [opens_at, closes_at] = part.window;
    if (part.is_missing) return false;
    return closes_at == 0 || (opens_at <= session_.ServerNow() && session_.ServerNow() < closes_at);
  }

  void PutToSleep(const ShardSplit& split) {
    state_.parts.at(split.part.Quoted())
        .dormant.push_back({split.shard, split.part.table_id, split.position});
  }

  /// Those whose time has come.
  void OpenPartitions() {
    for (auto& [name, part] : state_.parts) {
      if (part.dormant.empty() || !IsOpen(part)) continue;
      saved_.NoteChange();
      for (const DormantShard& shard : std::exchange(part.dormant, {}))
        state_.ready.push_back(state_.SplitOf(part, shard));
    }
  }

  /// Wakes closed partitions that have changes, one at a time.
  void AskClosedOnes(Connection& connection) {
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
    if (part.dormant.empty() || part.is_missing) return;
    Cursors cursors(connection, part.identity.Quoted());
    for (auto shard = part.dormant.begin(); shard != part.dormant.end();) {
      ShardSplit split = state_.SplitOf(part, *shard);
      if (shard->table_id != part.identity.table_id) split.RestartIn(part.identity.table_id);
      const Position latest = cursors.Latest(split.shard);
      if (latest.lsn <= split.position.seen_lsn) {
        // A log with no record is no proof of quiet, if what came since may have expired.
        const int64_t ttl = std::min(split.position.shortest_ttl, part.binlog_ttl);
        if (latest.lsn == 0 && split.position.complete_until < latest.complete_until - ttl)
          cursors.FailExpired(split.shard, split.position.complete_until);
        shard++->position.complete_until = latest.complete_until;
        continue;
      }
      split.closes_at = latest.complete_until;
      split.closes_after = latest.lsn;
      split.is_woken = true;
      ++state_.catching_up;
      state_.ready.push_back(std::move(split));
      shard = part.dormant.erase(shard);
      saved_.NoteChange();
    }
  }

  Session session_;
  int readers_ = 1;
  EnumeratorState state_;
  SavedState saved_;
  /// That dormant shards are still quiet matters only near the binlog's expiry, so it is seldom
  /// saved.
  Periodic note_quiet_{std::chrono::minutes(1)};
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
