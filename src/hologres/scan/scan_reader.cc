#include "hologres/scan/scan_reader.h"

namespace tailrace::hologres {

ScanReader::ScanReader(Session& session, ShardSplit split)
    : session_(session), split_(std::move(split)), backoff_(session.client().NewBackoff()) {
  if (split_.has_delivered) {
    Fail(ErrorKind::kContinuity, "A scan of {} cannot be resumed in its middle. Run the job again.",
         split_.part.Quoted());
  }
}

void ScanReader::Start() {
  const auto part = session_.Describe(split_);
  conformer_.emplace(session_.read(), part->table, part->columns);
  if (split_.phase == ShardSplit::Phase::kSnapshot) {
    snapshot_.emplace(session_, part, split_);
  } else {
    scan_.emplace(session_, *part, split_);
  }
}

Polled ScanReader::Poll(Deadline deadline) {
  try {
    return Advance(deadline);
  } catch (const RowsRemoved& removed) {
    snapshot_.reset();  // It asks the server nothing once it has delivered a row.
    split_.is_abandoned = removed.successor == 0;
    if (split_.is_abandoned) return {.finished = {Serialize(split_)}};
    split_.RestartIn(removed.successor);
    return {};
  }
}

Polled ScanReader::Advance(Deadline deadline) {
  std::vector<ChangeBatch> stored;
  try {
    if (!scan_ && !snapshot_) Start();
    stored = scan_ ? scan_->Poll(deadline) : snapshot_.value().Poll(deadline);
  } catch (const Error& error) {
    if (!Backoff::MayPass(error)) session_.Rethrow(error, split_);
    if (split_.has_delivered) {
      Fail(error.kind(),
           "{} The scan of {} had delivered rows, and cannot tell where to resume. Run the job "
           "again.",
           error.what(), split_.part.Quoted());
    }
    scan_.reset();
    snapshot_.reset();
    backoff_.WaitAfter(error);
    return {};
  }
  Polled polled;
  const int64_t max_rows = session_.read().options.scan.batch_rows.value_or(ResultStream::kAnySize);
  for (const ChangeBatch& batch : stored) {
    if (batch.num_rows() == 0) continue;
    std::ranges::move(conformer_.value().Apply(batch, split_).Chop(max_rows),
                      std::back_inserter(polled.batches));
    split_.has_delivered = true;
  }
  if (scan_ ? !scan_->finished() : !snapshot_.value().finished()) return polled;
  if (scan_) {
    scan_.reset();
    // The shards that are read after a TRUNCATE would not match those before it.
    backoff_.Run([&] { return session_.Describe(split_); });
  }
  polled.finished.push_back(Serialize(split_));
  return polled;
}

}  // namespace tailrace::hologres
