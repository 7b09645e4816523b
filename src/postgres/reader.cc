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
  explicit Reader(TableRead read) : read_(std::move(read)), scan_(read_) {}

  void AddSplit(const Split& split) override { waiting_.push_back(split); }

  void OnIdle() override { scan_.EndTransaction(); }

  Polled Poll(Deadline deadline) override {
    if (!scan_.split() && !stream_ && !waiting_.empty()) StartNextSplit();
    try {
      if (scan_.split()) return scan_.Poll(deadline);
      return stream_ ? stream_->Poll(deadline) : Polled();
    } catch (const ServerError& error) {
      Fail(error.kind(), "Cannot read {}. {}", read_.options.table, error.what());
    }
  }

  void KeepAlive() override {
    if (stream_) stream_->KeepAlive();
  }

  std::vector<Split> SaveSplits(CheckpointId checkpoint) override {
    std::vector<Split> splits;
    if (const auto& split = scan_.split()) splits.push_back(Serialize(*split));
    if (stream_) splits.push_back(stream_->Save(checkpoint));
    splits.insert(splits.end(), waiting_.begin(), waiting_.end());
    return splits;
  }

  void OnCheckpointComplete(CheckpointId checkpoint) override {
    if (stream_) stream_->OnCheckpointComplete(checkpoint);
  }

 private:
  void StartNextSplit() {
    std::visit(Overloaded{
                   [&](ScanSplit split) { scan_.Start(std::move(split)); },
                   [&](StreamSplit split) {
                     scan_.EndTransaction();
                     stream_.emplace(read_, std::move(split));
                   },
               },
               ParseSplit(waiting_.front()));
    waiting_.pop_front();
  }

  TableRead read_;
  std::deque<Split> waiting_;
  ScanReader scan_;
  std::optional<StreamReader> stream_;
};

}  // namespace

std::unique_ptr<SourceReader> MakeReader(TableRead read) {
  return std::make_unique<Reader>(std::move(read));
}

}  // namespace tailrace::postgres
