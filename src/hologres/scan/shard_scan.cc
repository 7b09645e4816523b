#include "hologres/scan/shard_scan.h"

#include "hologres/query.h"

namespace tailrace::hologres {

ShardScan::ShardScan(Session& session, const BoundPart& part, const ShardSplit& split)
    : connection_(session.ConnectForScan()) {
  const Read& read = session.read();
  const ScanMode mode =
      session.engine() >= since::kArrowCopy ? read.hologres.scan_mode : ScanMode::kSelect;
  const bool compressed = mode != ScanMode::kBulkRead;
  std::string_view format = compressed ? "arrow_lz4" : "arrow";
  if (mode == ScanMode::kSelect) {
    format = "csv";
    decoder_ = MakeCsvCopyDecoder(part.table.label(), part.columns.stored);
  } else {
    decoder_ = MakeArrowCopyDecoder(part.table.label(), part.columns.stored, compressed);
  }
  if (split.part.table_id != 0) CatchUpWithDdl(*connection_, split.part.Quoted());
  const ShardQuery query(read, part.table, part.columns, split);
  channel_ = std::make_unique<postgres::CopyChannel>(
      *connection_, fmt::format("COPY ({}) TO STDOUT WITH (FORMAT {})", query.sql, format));
}

std::vector<ChangeBatch> ShardScan::Poll(Deadline deadline) {
  constexpr size_t kBytesPerPoll = size_t{2} << 20;
  size_t bytes = 0;
  do {
    while (const auto message = channel_->Next()) {
      decoder_->Feed(*message);
      bytes += message->size();
    }
  } while (!finished() && bytes < kBytesPerPoll && Clock::now() < deadline &&
           channel_->Receive(deadline));
  std::vector<ChangeBatch> batches = decoder_->Take();
  if (finished() && !decoder_->is_at_boundary())
    FailMalformed("a COPY that ends in the middle of a row");
  return batches;
}

}  // namespace tailrace::hologres
