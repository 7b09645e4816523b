#include "postgres/enumerator.h"

#include "postgres/catalog.h"
#include "postgres/stream/stream_plan.h"

namespace tailrace::postgres {
namespace {

class Enumerator final : public SplitEnumerator {
 public:
  /// `server` is empty unless the job has a claim.
  Enumerator(const DatabaseRead& read, StreamPlan plan, std::string server)
      : client_(read.ScanClient()),
        plan_(std::move(plan)),
        server_(std::move(server)),
        has_claim_(read.any().context.claim.has_value()),
        is_endless_(read.any().options.stream.has_value()),
        snapshot_delivered_(scans().is_finished()) {}

  int parallelism() const override { return plan_.snapshot.readers; }

  std::optional<Split> NextSplit() override {
    if (auto scan = plan_.snapshot.queue.Next()) return scan;
    if (!snapshot_delivered_ || plan_.changes.empty()) return std::nullopt;
    KeepAlive();  // The anchor is alone until the reader has connected.
    plan_.stand_in.reset();
    plan_.retained_wal.reset();
    return std::exchange(plan_.changes, {});
  }

  // Not before the last split has finished, as one could still be returned.
  bool exhausted() const override { return !is_endless_ && scans().is_finished(); }

  bool is_scanning() const override { return !snapshot_delivered_; }

  void OnSplitFinished(const Split& split) override {
    plan_.snapshot.queue.Finish(split);
    if (!scans().is_finished()) return;
    plan_.snapshot.snapshot.reset();
    if (!is_endless_) return;
    auto changes = std::get<StreamSplit>(ParseSplit(plan_.changes));
    for (size_t i = 0; i < changes.tables.size(); ++i)
      changes.tables[i].snapshot = scans().tables().at(i).ranges.Merged();
    plan_.changes = Serialize(changes);
  }

  void OnSplitReturned(const Split& split) override {
    const auto parsed = ParseSplit(split);
    const auto* const stream = std::get_if<StreamSplit>(&parsed);
    if (stream == nullptr) {
      plan_.snapshot.queue.Return(split);
      return;
    }
    // Before any checkpoint, at which sinks would write the rows that an outdated one holds.
    if (has_claim_) {
      client_.WithConnection([&](Connection& connection) {
        CheckSlotReaches(connection, stream->slot, stream->position.lsn);
      });
    }
    plan_.changes = split;
  }

  bool awaits_checkpoint() const override {
    return is_endless_ && scans().is_finished() && !snapshot_delivered_;
  }

  bool can_save() const override { return !has_claim_ || scans().can_save(); }

  std::string SaveState(CheckpointId checkpoint) override {
    if (awaits_checkpoint() && !behind_snapshot_) behind_snapshot_ = checkpoint;
    // The checkpoint may become durable without this hearing of it.
    if (plan_.holding) plan_.holding->Keep();
    EnumeratorState state{has_claim_ || (is_endless_ && scans().is_finished() && !plan_.anchor),
                          plan_.changes, server_};
    if (has_claim_ && !scans().is_finished()) state.scans = scans().tables();
    return Serialize(state);
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    snapshot_delivered_ |= behind_snapshot_ && checkpoint >= *behind_snapshot_;
  }

  void KeepAlive() override {
    if (plan_.anchor) plan_.anchor->KeepAlive();
    if (plan_.stand_in) plan_.stand_in->KeepAlive();
    if (plan_.retained_wal) plan_.retained_wal->MeasureIfDue();
  }

 private:
  const ScanQueue& scans() const { return plan_.snapshot.queue; }

  Client client_;
  StreamPlan plan_;
  std::string server_;
  bool has_claim_;
  bool is_endless_;
  bool snapshot_delivered_;
  /// The first checkpoint that has all rows of the snapshot before it.
  std::optional<CheckpointId> behind_snapshot_;
};

}  // namespace

std::unique_ptr<SplitEnumerator> MakeEnumerator(const DatabaseRead& read) {
  const Client client = read.ScanClient();
  return client.NewBackoff().Run([&] {
    const std::string server = read.any().context.claim ? IdentifyServer(*client.Acquire()) : "";
    StreamPlan plan = read.any().options.stream ? PlanStream(read, server)
                                                : StreamPlan{.snapshot = PlanScan(read, client)};
    return std::make_unique<Enumerator>(read, std::move(plan), server);
  });
}

std::unique_ptr<SplitEnumerator> RestoreEnumerator(const DatabaseRead& read,
                                                   const std::string& state) {
  const EnumeratorState saved = ParseEnumeratorState(state);
  if (!saved.outlives_job) {
    Fail(ErrorKind::kContinuity,
         "This read depended on a snapshot or a temporary slot, which ended with its job. Start it "
         "again from the beginning.");
  }
  if (!saved.scans.empty()) read.CheckTableCount(saved.scans.size());
  const Client client = read.ScanClient();
  return client.NewBackoff().Run([&] {
    CheckSameServer(*client.Acquire(), saved.server);
    StreamPlan plan;
    if (read.any().options.stream) {
      plan = ResumeStream(read, saved);
    } else if (!saved.scans.empty()) {
      plan.snapshot = PlanRest(read, client, saved.scans);
    }
    return std::make_unique<Enumerator>(read, std::move(plan), saved.server);
  });
}

}  // namespace tailrace::postgres
