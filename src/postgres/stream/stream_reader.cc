#include "postgres/stream/stream_reader.h"

#include "postgres/catalog.h"
#include "postgres/client/server_error.h"
#include "postgres/stream/history.h"
#include "postgres/stream/visibility.h"

namespace tailrace::postgres {
namespace {

using std::chrono::milliseconds;

/// A transaction that is sent this long after its commit is part of a backlog.
constexpr milliseconds kBacklogLag(5);

/// Adds little to the lag. The server sends each row by itself, which costs it more than decoding
/// does unless the writes can merge.
Duration GatherTime(Duration lag) { return std::min<Duration>(lag / 8, milliseconds(20)); }

std::string StartCommand(const StreamSplit& split, Format format) {
  // The replication grammar has no escapes but the doubled quote.
  return fmt::format(
      "START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names '{}', binary "
      "'{}')",
      QuoteIdentifier(split.slot), FormatLsn(split.position.lsn),
      ReplaceAll(QuoteIdentifier(split.publication), "'", "''"), format == Format::kBinary);
}

bool AnyAsks(const DatabaseRead& read, bool ReadRequest::* flag) {
  return std::ranges::any_of(read.tables, flag, &TableRead::request);
}

}  // namespace

StreamReader::StreamReader(const DatabaseRead& read, StreamSplit split)
    : read_(read),
      split_(std::move(split)),
      client_(read.StreamClient()),
      backoff_(client_.NewBackoff()),
      watches_(WatchTables(read, split_)),
      router_(read, split_.tables),
      feeds_queries_(AnyAsks(read, &ReadRequest::feeds_queries)),
      lag_ms_((*context().metrics)["source.lag_ms"]),
      retained_wal_(read, split_.slot),
      // Asking for replies is what lets a quiet server be told from a dead one.
      status_(std::min<Duration>(std::chrono::seconds(1), client_.patience().timeout / 3)) {
  if (split_.last_commit.lsn == 0) split_.last_commit.lsn = split_.position.lsn;
  (*context().metrics)["source.is_following"] = 1;
}

StreamReader::~StreamReader() {
  try {
    if (channel_ && to_confirm_ != 0) SendStatusIfDue();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The next run repeats a few rows.
  }
}

Polled StreamReader::Poll(Deadline deadline) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!channel_) Connect();
    CheckTablesIfDue();
    SendStatusIfDue();
    ReadMessages(deadline);
    last_read_ = Clock::now();
    router_.Flush();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kData || error.kind() == ErrorKind::kCancelled) throw;
    // A checkpoint behind part of a change would have that part come twice.
    if (is_within_change_ && context().claim) throw;
    router_.Flush();
    const auto* const reported = dynamic_cast<const ServerError*>(&error);
    const bool slot_is_busy = reported != nullptr && reported->code() == sqlstate::kObjectInUse;
    try {
      Disconnect();
      if (reported != nullptr && !Backoff::MayPass(error)) Diagnose();
      if (!Backoff::MayPass(error) && !slot_is_busy) throw;
      backoff_.WaitAfter(error);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }
  // Not above, where a failure to write dead letters would let a checkpoint pass the batch.
  Polled polled = router_.Finish();
  ReportLag();
  if (!polled.batches.empty()) AwaitVisibility();
  return polled;
}

// A row's dimension is often written in the same transaction, and a lookup would miss it.
void StreamReader::AwaitVisibility() {
  if (unchecked_transactions_.empty()) return;
  client_.WithConnection(
      [&](Connection& connection) { Visibility::Await(connection, unchecked_transactions_); });
  unchecked_transactions_.clear();
}

// The server's own error says little when the cause is a dropped publication or a lost slot.
void StreamReader::Diagnose() {
  for (TableWatch& watch : watches_) client_.NewBackoff().Run([&] { watch.CheckNow(); });
  if (is_permanent_slot()) CheckSlotReaches(*client_.Acquire(), split_.slot, split_.position.lsn);
}

// The server may not have noticed yet that our last connection broke, or that the last run died.
void StreamReader::TakeOverSlot() {
  const std::optional<Claim>& claim = context().claim;
  connection_ = client_.ConnectForReplication(claim ? claim->name : "tailrace");
  CheckSameServer(*connection_, split_.server);
  std::string is_ours = fmt::format("active_pid = {}", last_backend_);
  if (claim) {
    is_ours = fmt::format(
        "slot_name = {0} OR active_pid IN (SELECT pid FROM pg_stat_activity WHERE application_name "
        "= {0})",
        QuoteLiteral(claim->name));
  }
  EndReaderOf(*connection_, split_.slot, is_ours);
}

void StreamReader::Connect() {
  if (is_permanent_slot()) {
    TakeOverSlot();
  } else {
    connection_ = client_.ConnectForReplication(split_.anchor);
    CopySlot(*connection_, split_.anchor, split_.slot);
  }
  CheckSlotReaches(*connection_, split_.slot, split_.position.lsn);
  if (context().claim) {
    // No row may pass before it is known what DDL did while the job was down.
    for (TableWatch& watch : watches_) watch.CheckNow();
    last_taken_ = 0;  // A server that restarts forgets what was last confirmed.
  }
  if (is_permanent_slot()) CheckSameHistory(*connection_, split_);
  size_t widest = 0;
  for (const FollowedTable& one : split_.tables)
    widest = std::max(widest, one.table.columns.size());
  connection_->Query(std::string(PrepareForWideRows(widest)));
  last_backend_ = connection_->backend_pid();
  channel_.emplace(*connection_, StartCommand(split_, router_.format()));
}

void StreamReader::Disconnect() {
  channel_.reset();
  connection_.reset();
  transaction_.reset();
}

void StreamReader::KeepAlive() {
  ReportLag();
  if (!channel_) return;
  try {
    CheckTablesIfDue();
    SendStatusIfDue();
  } catch (const Error& error) {
    if (!Backoff::MayPass(error)) throw;
    Disconnect();  // The next poll resumes.
  }
}

void StreamReader::CheckTablesIfDue() {
  for (TableWatch& watch : watches_) watch.CheckIfDue();
  retained_wal_.MeasureIfDue();
}

void StreamReader::SendStatusIfDue() {
  if (!status_.Due() && to_confirm_ == 0) return;
  // With no checkpoint to go back to, only a slot that outlives the job must wait for delivery.
  if (!is_permanent_slot() && !context().may_rewind) to_confirm_ = TakeNewPosition();
  // A server that is shutting down waits until the confirmed position is its own, or is left out.
  channel_.value().Send(pgoutput::StatusUpdate(split_.position.lsn, std::exchange(to_confirm_, 0),
                                               /*wants_reply=*/true));
}

void StreamReader::ReadMessages(Deadline deadline) {
  CopyChannel& channel = channel_.value();
  while (true) {
    while (const auto payload = channel.Next()) {
      message_size_ = payload->size();
      std::visit([this](const auto& message) { Handle(message); }, parser_.Parse(*payload));
      if (router_.is_full()) return;
    }
    router_.Flush();
    if (channel.finished()) FailConnectionLost("the server ended the stream");
    const bool has_rows = !router_.is_empty();
    const bool is_behind = lag_ > kBacklogLag;
    if ((has_rows && !is_behind) || Clock::now() > deadline) return;
    if (is_behind) channel.LetDataGather(GatherTime(lag_));
    if (!channel.Receive(has_rows ? Deadline() : deadline)) return;
  }
}

const pgoutput::Begin& StreamReader::transaction() const {
  if (!transaction_) FailMalformed("a change outside any transaction");
  return *transaction_;
}

void StreamReader::MoveTo(Lsn lsn) {
  if (lsn == split_.position.lsn) return;
  // The server has passed the transaction that was read in part, without sending it.
  if (split_.position.changes > 0) FailHistoryDiffers(split_);
  split_.position = {lsn, 0};
}

void StreamReader::MeasureLag() {
  lag_ = std::chrono::microseconds(parser_.send_time() - transaction().commit_time);
}

void StreamReader::ReportLag() {
  lag_ms_ = std::chrono::duration_cast<milliseconds>(lag_ + (Clock::now() - last_read_)).count();
}

void StreamReader::Handle(const pgoutput::KeepAlive& keep_alive) {
  if (keep_alive.wants_reply) status_.Postpone({});
  if (transaction_) return;
  lag_ = {};
  if (keep_alive.sent < split_.position.lsn) return;
  backoff_.NoteProgress();
  MoveTo(keep_alive.sent);
}

void StreamReader::Handle(const pgoutput::Begin& begin) {
  if (split_.seeks_start && begin.commit_time < split_.start_micros) {
    split_.start_is_covered = true;
  } else if (split_.seeks_start && !split_.start_is_covered) {
    Fail(ErrorKind::kContinuity,
         "The oldest change in the slot '{}' was committed at {}, after start_time, so changes in "
         "between may be gone. To read all that the slot holds, use "
         "binlog_startup_mode='EARLIEST_OFFSET' without start_time.",
         split_.slot, ToString(Instant{begin.commit_time}));
  } else {
    split_.seeks_start = false;
  }
  MoveTo(begin.commit_lsn);
  transaction_ = begin;
  changes_to_skip_ = split_.position.changes;
}

void StreamReader::Handle(const pgoutput::Commit& commit) {
  MeasureLag();
  split_.last_commit = {transaction().commit_lsn, transaction().commit_time};
  transaction_.reset();
  split_.position = {commit.end_lsn, 0};
  backoff_.NoteProgress();
}

void StreamReader::Handle(const pgoutput::Relation& relation) {
  // A relation that is not itself one of the tables could be a new partition of any.
  const bool is_root = std::ranges::any_of(
      watches_, [&](const TableWatch& watch) { return watch.table().root().oid == relation.oid; });
  for (TableWatch& watch : watches_) {
    if (!is_root || watch.table().FindMember(relation.oid) != nullptr)
      watch.CheckAfter(transaction().xid);
  }
  // The job's own publication holds nothing but its tables.
  if (router_.Define(relation) || !context().claim || options().publication) return;
  PassOver(Removal::kDroppedPartition,
           fmt::format(
               "The partition {} of {} was detached or dropped before its changes could be read.",
               QuoteTable(relation.schema, relation.name), read_.label()));
}

void StreamReader::Handle(const pgoutput::Change& change) {
  MeasureLag();
  if (changes_to_skip_-- > 0) return;
  is_within_change_ = true;
  if (!split_.seeks_start && router_.Apply(change, message_size_, transaction())) {
    const uint32_t xid = transaction().xid;
    const bool is_noted = !unchecked_transactions_.empty() && unchecked_transactions_.back() == xid;
    if (feeds_queries_ && !is_noted) unchecked_transactions_.push_back(xid);
  }
  is_within_change_ = false;
  ++split_.position.changes;
  backoff_.NoteProgress();
}

void StreamReader::Handle(const pgoutput::Truncate& truncate) {
  if (changes_to_skip_-- > 0) return;
  std::map<Oid, const Member*> emptied;
  for (const FollowedTable& one : split_.tables) {
    const bool is_in_snapshot = transaction().commit_lsn < std::ranges::min(one.snapshot.read_at);
    if (split_.seeks_start || is_in_snapshot) continue;
    for (const Member& member : one.table.members) {
      if (Contains(truncate.relations, member.oid)) emptied[member.oid] = &member;
    }
  }
  for (const auto& [oid, member] : emptied) {
    PassOver(Removal::kTruncate,
             member->name + " was emptied by TRUNCATE, which does not say which rows went.");
  }
  ++split_.position.changes;
}

void StreamReader::PassOver(Removal removal, std::string_view event) const {
  CheckIgnores(context(), removal, event);
  ReportIgnored(context(), removal, event);
}

Lsn StreamReader::TakeNewPosition() {
  return std::exchange(last_taken_, split_.position.lsn) < split_.position.lsn ? last_taken_ : 0;
}

Split StreamReader::Save(CheckpointId checkpoint) {
  // While it seeks, the changes that it skips are the proof that the next run will need.
  const bool may_advance = options().slot
                               ? !AnyAsks(read_, &ReadRequest::peek) && !split_.seeks_start
                               : context().may_rewind;
  if (const Lsn position = may_advance ? TakeNewPosition() : 0) saved_[checkpoint] = position;
  for (FollowedTable& one : split_.tables) {
    const Lsn position = split_.position.lsn;
    if (std::ranges::max(one.snapshot.read_at) <= position) one.snapshot = {.read_at = {0}};
    std::erase_if(one.former_partitions,
                  [&](const FormerPartition& former) { return former.noticed_at < position; });
  }
  return Serialize(split_);
}

void StreamReader::OnCheckpointComplete(CheckpointId checkpoint) {
  const auto later = saved_.upper_bound(checkpoint);
  if (later != saved_.begin()) to_confirm_ = std::prev(later)->second;
  saved_.erase(saved_.begin(), later);
}

}  // namespace tailrace::postgres
