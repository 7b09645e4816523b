#pragma once

#include <memory>
#include <optional>

#include "postgres/client/copy_channel.h"
#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {

/// Copies one split of a table after another. Splits of one snapshot share a transaction, whose
/// lock keeps DDL away until the scan is over.
class ScanReader {
 public:
  explicit ScanReader(const TableRead& read);

  const TableRead& read() const { return read_; }

  void Start(ScanSplit split) { split_ = std::move(split); }
  /// The split that is being read.
  const std::optional<ScanSplit>& split() const { return split_; }

  Polled Poll(Deadline deadline);
  void EndTransaction();

 private:
  void StartCopy(const ScanSplit& split);
  void BeginTransaction(const ScanSplit& split, const ScanQuery& query);
  void ReadRows(Deadline deadline);
  void Recover(const ScanSplit& split, const Error& failure);

  const TableRead& read_;
  Client client_;
  Backoff backoff_;
  std::optional<ScanSplit> split_;
  std::unique_ptr<RowDecoder> decoder_;
  Lease connection_;
  std::optional<CopyChannel> channel_;
  bool is_repeatable_ = false;
  int64_t rows_to_skip_ = 0;
  size_t bytes_read_ = 0;
};

}  // namespace tailrace::postgres
