#include "hologres/binlog/shard_stream.h"

#include <absl/strings/escaping.h>
#include <arrow/buffer.h>

#include "core/schema.h"
#include "hologres/binlog/cursor.h"
#include "hologres/binlog/filter.h"
#include "hologres/codec/lz4.h"
#include "postgres/client/server_error.h"
#include "postgres/codec/pgoutput.h"

namespace tailrace::hologres {
namespace {

/// A table has up to hundreds of shards, each with a buffer.
constexpr size_t kBufferSize = size_t{64} << 10;

size_t RowsPerMessage(const Read& read) {
  constexpr int64_t kAsTheVendorAsks = 1024;
  const int64_t rows = read.options.stream.value().batch_rows.value_or(kAsTheVendorAsks);
  return std::min<size_t>(rows, std::numeric_limits<int32_t>::max());
}

std::string QuoteList(Names items) {
  for (std::string& item : items) item = postgres::QuoteIdentifier(item);
  return Join(items, ",");
}

std::string PushedFilters(const Read& read, const Columns& columns) {
  const postgres::StreamOptions& options = read.options.stream.value();
  // A filtered stream's position stalls, and DYNAMIC goes by it to open and close partitions.
  if (!options.push_filters || read.engine < since::kBinlogFilters ||
      read.options.partition_mode == postgres::PartitionMode::kDynamic) {
    return "";
  }
  // An upsert that leaves the filter must still arrive, to delete its key.
  std::vector<BoundColumn> allowed = columns.requested;
  std::erase_if(allowed, [&](const BoundColumn& column) {
    return options.mode == postgres::ChangeLogMode::kUpsert &&
           !Contains(read.declared_key, column.name());
  });
  return EncodeBinlogFilters(read.request.filters, allowed);
}

}  // namespace

ShardStream::ShardStream(Session& session, ShardSplit split, Filters filters)
    : session_(session),
      split_(std::move(split)),
      filters_(filters),
      projects_(session.read().hologres.project_binlog &&
                session.engine() >= since::kBinlogProjection),
      compresses_(session.read().hologres.compress_binlog &&
                  session.engine() >= since::kBinlogCompression),
      progress_{split_.shard, split_.position, ""} {}

void ShardStream::Connect() {
  Adopt(session_.Describe(split_));
  connection_ = session_.ConnectForBinlog(part_->columns);
  channel_ = std::make_unique<postgres::CopyChannel>(*connection_, StartCommand(), kBufferSize);
  is_checked_ = false;
}

// A subscription goes by name, and starts wherever it can. So what it is a subscription to is
// certain only once it has been answered.
void ShardStream::CheckContinuity() {
  const auto part = session_.Describe(split_);
  progress_.position.shortest_ttl =
      std::min(position().shortest_ttl, part->properties.binlog_ttl_micros);
  Cursors(*session_.client().Acquire(), split_.part.Quoted())
      .CheckKept(split_.shard, position(), part->properties);
  is_checked_ = true;
}

void ShardStream::Disconnect() {
  channel_.reset();
  connection_.reset();
  progress_.row_before.clear();
  progress_.position.seen_lsn = position().lsn;
}

void ShardStream::RestartIn(int64_t table_id) {
  Disconnect();
  split_ = split();
  split_.RestartIn(table_id);
  progress_.position = split_.position;
  saved_.clear();
}

void ShardStream::Abandon() {
  Disconnect();
  split_.is_abandoned = true;
}

void ShardStream::Adopt(std::shared_ptr<const BoundPart> part) {
  part_ = std::move(part);
  const Names stored = NamesOf(part_->columns.StoredSchema());
  Names sent;
  for (const postgres::Column& column : part_->table.columns) {
    if (!projects_ || Contains(stored, column.name)) sent.push_back(column.name);
  }
  layout_.emplace(part_->columns, sent);
}

std::string ShardStream::StartCommand() const {
  const hologres::Read& read = session_.read();
  Names options;
  const auto add = [&](std::string_view name, const auto& value) {
    options.push_back(
        fmt::format("\"{}\" '{}'", name, ReplaceAll(fmt::to_string(value), "'", "''")));
  };
  add("table_name", split_.part.Quoted());
  add("parallel_index", split_.shard);
  add("batch_size", RowsPerMessage(read));
  add("start_lsn", position().lsn);
  if (projects_) add("projection_column_names", QuoteList(NamesOf(part_->columns.StoredSchema())));
  if (compresses_) add("enable_compression", true);
  if (filters_ == Filters::kAsRequested) {
    if (const std::string filters = PushedFilters(read, part_->columns); !filters.empty()) {
      add("filter_pb_str", absl::Base64Escape(filters));
    }
    if (const LogicalPartitions& partitions = read.hologres.logical_partitions;
        !partitions.columns.empty()) {
      Names values;
      for (const Names& one : partitions.values) values.push_back(QuoteList(one));
      add("logical_partition_column_names", QuoteList(partitions.columns));
      add("logical_partition_values", Join(values, ";"));
    }
  }
  return fmt::format("START_REPLICATION SLOT null LOGICAL 0/0 ({})", Join(options));
}

void ShardStream::Read(BinlogDecoder& decoder, Deadline deadline) {
  if (!channel_->Receive(deadline)) return;
  while (const auto message = channel_->Next()) {
    if (!is_checked_) CheckContinuity();
    ByteReader reader(*message);
    const char type = reader.Read<char>();
    if (type != 'k' && type != 'w') FailMalformed("an unknown replication message");
    reader.Take(type == 'k' ? 16 : 24);  // Positions that mean nothing here, and the clock.
    if (type == 'w') {
      HandleRows(reader.rest(), decoder);
    } else if (reader.Read<char>() != 0) {
      status_.Postpone({});
    }
  }
  if (channel_->finished()) postgres::FailConnectionLost("the server ended the stream");
}

void ShardStream::HandleRows(std::string_view payload, BinlogDecoder& decoder) {
  const auto unpacked = compresses_ ? UnpackLz4(payload) : nullptr;
  const BinlogMessage message(unpacked ? std::string_view(*unpacked) : payload);
  if (message.size() > 0 && message.schema_version() != part_->properties.schema_version) {
    Adopt(session_.Describe(split_));
    // A new stream comes in the present layout, and repeats half an update that is in an old one.
    if (message.schema_version() != part_->properties.schema_version ||
        !progress_.row_before.empty()) {
      Fail(ErrorKind::kConnectionFailed,
           "The binlog of {} came in a layout that the table no longer has.", split_.part.Quoted());
    }
  }
  const int64_t seen_lsn = position().seen_lsn;
  decoder.Decode(message, layout_.value(), progress_);
  // With no record to tell the time by, a message that is not full says that there is no backlog.
  if (position().seen_lsn == seen_lsn && message.size() < RowsPerMessage(session_.read())) {
    progress_.position.complete_until = session_.ServerNow();
  }
}

void ShardStream::KeepAlive() {
  if (!channel_ || !status_.Due()) return;
  const auto lsn = static_cast<postgres::Lsn>(position().lsn);
  channel_->Send(postgres::pgoutput::StatusUpdate(lsn, lsn, /*wants_reply=*/false));
  if (position().complete_until < session_.ServerNow() - part_->properties.binlog_ttl_micros) {
    CheckContinuity();
  }
}

ShardSplit ShardStream::split() const {
  ShardSplit split = split_;
  split.position = position();
  if (!progress_.row_before.empty()) split.position.seen_lsn = position().lsn;
  return split;
}

const Split& ShardStream::Save() {
  // An old `complete_until` only makes a later run suspect expiry that much sooner.
  const int64_t slack = std::min(position().shortest_ttl / 100, 60 * kMicrosPerSecond);
  if (saved_.empty() || position().lsn != saved_position_.lsn ||
      position().shortest_ttl != saved_position_.shortest_ttl ||
      position().complete_until > saved_position_.complete_until + slack) {
    saved_ = Serialize(split());
    saved_position_ = position();
  }
  return saved_;
}

bool ShardStream::is_done(int64_t now) const {
  return split_.is_abandoned || (split_.closes_at != 0 && now >= split_.closes_at &&
                                 position().seen_lsn >= split_.closes_after);
}

}  // namespace tailrace::hologres
