#include "postgres/enumerator.h"

#include "postgres/stream/stream_plan.h"

namespace tailrace::postgres {
namespace {

class Enumerator final : public SplitEnumerator {
 public:
  Enumerator(StreamPlan plan, bool is_endless)
      : plan_(std::move(plan)),
        unfinished_scans_(plan_.snapshot.splits.size()),
        is_endless_(is_endless),
        snapshot_delivered_(unfinished_scans_ == 0) {}

  int parallelism() const override { return plan_.snapshot.readers; }

  std::optional<Split> NextSplit() override {
    if (auto& scans = plan_.snapshot.splits; !scans.empty()) {
      Split split = std::move(scans.front());
      scans.pop_front();
      return split;
    }
    if (!snapshot_delivered_ || plan_.changes.empty()) return std::nullopt;
    KeepAlive();  // The anchor is alone until the reader has connected.
    plan_.stand_in.reset();
    return std::exchange(plan_.changes, {});
  }

  // Not before the last split has finished, as one could still be returned.
  bool exhausted() const override { return !is_endless_ && unfinished_scans_ == 0; }

  bool is_scanning() const override { return !snapshot_delivered_; }

  void OnSplitFinished(const Split& /*split*/) override {
    if (--unfinished_scans_ == 0) plan_.snapshot.snapshot.reset();
  }

  void OnSplitReturned(const Split& split) override {
    if (std::holds_alternative<ScanSplit>(ParseSplit(split))) {
      plan_.snapshot.splits.push_front(split);
    } else {
      plan_.changes = split;
    }
  }

  bool awaits_checkpoint() const override {
    return is_endless_ && unfinished_scans_ == 0 && !snapshot_delivered_;
  }

  std::string SaveState(CheckpointId checkpoint) override {
    if (awaits_checkpoint() && !behind_snapshot_) behind_snapshot_ = checkpoint;
    return Serialize(
        EnumeratorState{is_endless_ && unfinished_scans_ == 0 && !plan_.anchor, plan_.changes});
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    snapshot_delivered_ |= behind_snapshot_ && checkpoint >= *behind_snapshot_;
  }

  void KeepAlive() override {
    if (plan_.anchor) plan_.anchor->KeepAlive();
    if (plan_.stand_in) plan_.stand_in->KeepAlive();
  }

 private:
  StreamPlan plan_;
  size_t unfinished_scans_;
  bool is_endless_;
  bool snapshot_delivered_;
  /// The first checkpoint that has all rows of the snapshot before it.
  std::optional<CheckpointId> behind_snapshot_;
};

}  // namespace

std::unique_ptr<SplitEnumerator> MakeEnumerator(const DatabaseRead& read) {
  const Client client = read.ScanClient();
  return client.NewBackoff().Run([&] {
    if (read.any().options.stream)
      return std::make_unique<Enumerator>(PlanStream(read), /*is_endless=*/true);
    return std::make_unique<Enumerator>(StreamPlan{.snapshot = PlanScan(read, client)},
                                        /*is_endless=*/false);
  });
}

std::unique_ptr<SplitEnumerator> RestoreEnumerator(const std::string& state) {
  const EnumeratorState saved = ParseEnumeratorState(state);
  if (!saved.outlives_job) {
    Fail(ErrorKind::kContinuity,
         "This read depended on a snapshot or a temporary slot, which ended with its job. Start it "
         "again from the beginning.");
  }
  return std::make_unique<Enumerator>(StreamPlan{.changes = saved.unassigned_changes},
                                      /*is_endless=*/true);
}

}  // namespace tailrace::postgres
