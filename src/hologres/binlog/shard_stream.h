#pragma once

#include <memory>
#include <optional>

#include "hologres/codec/binlog_decoder.h"
#include "hologres/session.h"
#include "postgres/client/copy_channel.h"

namespace tailrace::hologres {

/// The binlog of one shard, on a connection of its own.
class ShardStream {
 public:
  enum class Filters : uint8_t { kNone, kAsRequested };

  ShardStream(Session& session, ShardSplit split, Filters filters);

  /// Starts, or starts again, at the position.
  void Connect();
  void Disconnect();
  /// Disconnects, to go on at the start of the binlog that a TRUNCATE has given the table.
  void RestartIn(int64_t table_id);
  /// Disconnects for good, as the partition is gone.
  void Abandon();
  bool is_abandoned() const { return split_.is_abandoned; }
  /// Null unless connected.
  postgres::CopyChannel* channel() { return channel_.get(); }

  /// Waits for bytes, and decodes the messages that they complete. Throws rather than skip changes.
  void Read(BinlogDecoder& decoder, Deadline deadline);
  /// Tells the server that the client lives, and checks that it has not fallen behind expiry.
  void KeepAlive();

  const Position& position() const { return progress_.position; }
  /// At the present position.
  ShardSplit split() const;
  const PartIdentity& part() const { return split_.part; }
  /// The split's bytes. Those of a quiet shard stay the same for up to a minute.
  const Split& Save();
  /// True once it is abandoned, or its partition has closed and it has read what it was opened for.
  bool is_done(int64_t now) const;

 private:
  void Adopt(std::shared_ptr<const BoundPart> part);
  void CheckContinuity();
  std::string StartCommand() const;
  void HandleRows(std::string_view payload, BinlogDecoder& decoder);

  Session& session_;
  ShardSplit split_;
  Filters filters_;
  bool projects_;
  bool compresses_;
  ShardProgress progress_;
  std::shared_ptr<const BoundPart> part_;
  std::optional<BinlogLayout> layout_;
  postgres::Lease connection_;
  std::unique_ptr<postgres::CopyChannel> channel_;
  bool is_checked_ = false;
  /// Empty if out of date.
  Split saved_;
  Position saved_position_;
  Periodic status_{std::chrono::seconds(10)};
};

}  // namespace tailrace::hologres
