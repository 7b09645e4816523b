#include "postgres/reader.h"

#include <deque>

#include "core/overloaded.h"
#include "postgres/client/server_error.h"
#include "postgres/scan/scan_reader.h"
#include "postgres/stream/stream_reader.h"

namespace tailrace::postgres {
namespace {

class Reader final : public SourceReader {
 public:
  explicit Reader(DatabaseRead read) : read_(std::move(read)) {}

  void AddSplit(const Split& split) override { waiting_.push_back(split); }

  void OnIdle() override { EndScans(); }

  Polled Poll(Deadline deadline) override {
    if (!is_scanning() && !stream_ && !waiting_.empty()) StartNextSplit();
    try {
      if (is_scanning()) return scan_->Poll(deadline);
      return stream_ ? stream_->Poll(deadline) : Polled();
    } catch (const ServerError& error) {
      Fail(error.kind(), "Cannot read {}. {}", scan_ ? scan_->read().options.table : read_.label(),
           error.what());
    }
  }

  void KeepAlive() override {
    if (stream_) stream_->KeepAlive();
  }

  // Only whole ranges can be resumed in another snapshot.
  bool can_save() const override {
    const auto is_scan = [](const Split& split) {
      return std::holds_alternative<ScanSplit>(ParseSplit(split));
    };
    return !read_.any().context.claim ||
           (!is_scanning() && std::ranges::none_of(waiting_, is_scan));
  }

  std::vector<Split> SaveSplits(CheckpointId checkpoint) override {
    std::vector<Split> splits;
    if (is_scanning()) splits.push_back(Serialize(scan_->split().value()));
    if (stream_) splits.push_back(stream_->Save(checkpoint));
    splits.insert(splits.end(), waiting_.begin(), waiting_.end());
    return splits;
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    if (stream_) stream_->OnCheckpointComplete(checkpoint);
  }

 private:
  bool is_scanning() const { return scan_ && scan_->split(); }

  void StartNextSplit() {
    std::visit(Overloaded{
                   [&](ScanSplit split) { StartScan(std::move(split)); },
                   [&](StreamSplit split) {
                     EndScans();
                     stream_.emplace(read_, std::move(split));
                   },
               },
               ParseSplit(waiting_.front()));
    waiting_.pop_front();
  }

  void StartScan(ScanSplit split) {
    const TableRead& table = read_.tables.at(split.index);
    if (scan_ && &scan_->read() != &table) EndScans();
    if (!scan_) scan_ = std::make_unique<ScanReader>(table);
    scan_->Start(std::move(split));
  }

  void EndScans() {
    if (const auto scan = std::move(scan_)) scan->EndTransaction();
  }

  DatabaseRead read_;
  std::deque<Split> waiting_;
  /// Of one table at a time, so that a reader needs only one connection.
  std::unique_ptr<ScanReader> scan_;
  std::optional<StreamReader> stream_;
};

}  // namespace

std::unique_ptr<SourceReader> MakeReader(DatabaseRead read) {
  return std::make_unique<Reader>(std::move(read));
}

}  // namespace tailrace::postgres
