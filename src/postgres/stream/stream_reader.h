#pragma once

#include <exception>
#include <map>
#include <memory>
#include <optional>

#include "postgres/client/copy_channel.h"
#include "postgres/stream/change_router.h"
#include "postgres/stream/slot.h"
#include "postgres/stream/table_watch.h"

namespace tailrace::postgres {

/// Follows the tables through one slot, and resumes at the exact change after a cut.
class StreamReader {
 public:
  StreamReader(const DatabaseRead& read, StreamSplit split);
  StreamReader(const StreamReader&) = delete;
  StreamReader& operator=(const StreamReader&) = delete;
  /// Confirms to the server what has been delivered.
  ~StreamReader();

  Polled Poll(Deadline deadline);
  void KeepAlive();

  Split Save(CheckpointId checkpoint);
  void OnCheckpointComplete(CheckpointId checkpoint);

 private:
  void Connect();
  void TakeOverSlot();
  void Disconnect();
  void AwaitVisibility();
  void Diagnose();
  void CheckTablesIfDue();
  void ReadMessages(Deadline deadline);
  void MoveTo(Lsn lsn);
  void MeasureLag();
  void ReportLag();
  void SendStatusIfDue();
  /// Zero if it has not moved since the last call.
  Lsn TakeNewPosition();

  void Handle(pgoutput::Other /*unused*/) {}
  void Handle(const pgoutput::KeepAlive& keep_alive);
  void Handle(const pgoutput::Begin& begin);
  void Handle(const pgoutput::Commit& commit);
  void Handle(const pgoutput::Relation& relation);
  void Handle(const pgoutput::Change& change);
  void Handle(const pgoutput::Truncate& truncate);
  void PassOver(Removal removal, std::string_view event) const;

  const JobContext& context() const { return read_.any().context; }
  const StreamOptions& options() const { return read_.any().options.stream.value(); }
  bool is_permanent_slot() const { return split_.anchor.empty(); }
  const pgoutput::Begin& transaction() const;

  const DatabaseRead& read_;
  StreamSplit split_;
  Client client_;
  Backoff backoff_;
  std::vector<TableWatch> watches_;
  ChangeRouter router_;
  pgoutput::Parser parser_;
  std::unique_ptr<Connection> connection_;
  std::optional<CopyChannel> channel_;
  int last_backend_ = 0;

  std::optional<pgoutput::Begin> transaction_;
  size_t message_size_ = 0;
  bool is_within_change_ = false;
  bool feeds_queries_;
  /// Those with rows in the router, if queries must see them first.
  std::vector<uint32_t> unchecked_transactions_;
  /// Of the present transaction, the changes that were read before a cut.
  int64_t changes_to_skip_ = 0;
  /// How long after its commit the last change was sent.
  std::chrono::microseconds lag_{};
  Clock::time_point last_read_ = Clock::now();
  Counter& lag_ms_;
  RetainedWal retained_wal_;
  /// Thrown once the rows before it have been returned.
  std::exception_ptr failure_;

  std::map<CheckpointId, Lsn> saved_;
  Lsn last_taken_ = 0;
  /// Delivered, but not yet confirmed to the server; else zero.
  Lsn to_confirm_ = 0;
  Periodic status_;
};

}  // namespace tailrace::postgres
