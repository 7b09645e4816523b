#include "hologres/reader.h"

#include <deque>

#include "hologres/binlog/binlog_reader.h"
#include "hologres/scan/scan_reader.h"

namespace tailrace::hologres {
namespace {

class Reader final : public SourceReader {
 public:
  explicit Reader(Read read) : session_(std::move(read)), binlogs_(session_) {}

  void AddSplit(const Split& bytes) override {
    ShardSplit split = ParseSplit(bytes);
    if (split.phase == ShardSplit::Phase::kBinlog) {
      binlogs_.Add(split);
    } else {
      scans_.emplace_back(session_, std::move(split));
    }
  }

  Polled Poll(Deadline deadline) override {
    if (scans_.empty()) return binlogs_.empty() ? Polled() : binlogs_.Poll(deadline);
    scans_turn_ = binlogs_.empty() || !scans_turn_;
    if (!scans_turn_) return binlogs_.Poll(Deadline());
    Polled polled = scans_.front().Poll(deadline);
    if (!polled.finished.empty()) scans_.pop_front();
    return polled;
  }

  void KeepAlive() override { binlogs_.KeepAlive(); }

  bool can_save() const override { return scans_.empty() || !scans_.front().split().has_delivered; }

  std::vector<Split> SaveSplits(CheckpointId /*checkpoint*/) override {
    std::vector<Split> splits = binlogs_.Save();
    for (const ScanReader& scan : scans_) splits.push_back(Serialize(scan.split()));
    return splits;
  }

  // No connection outlasts its split, and the server keeps its binlog by time alone.
  void OnIdle() override {}
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}

 private:
  Session session_;
  BinlogReader binlogs_;
  std::deque<ScanReader> scans_;
  bool scans_turn_ = false;
};

}  // namespace

std::unique_ptr<SourceReader> MakeReader(Read read) {
  return std::make_unique<Reader>(std::move(read));
}

}  // namespace tailrace::hologres
