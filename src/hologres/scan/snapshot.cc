#include "hologres/scan/snapshot.h"

#include <arrow/record_batch.h>

#include "core/schema.h"
#include "expression/node.h"
#include "hologres/binlog/cursor.h"

namespace tailrace::hologres {
namespace {

constexpr int kAttemptsAtQuiet = 3;

Expression ConstantOf(std::string text, const DataType& type) {
  // The server also takes a date without its dashes.
  if (type.id() == DataType::Id::kDate && text.size() == 8) text.insert(6, "-").insert(4, "-");
  return Lit(text, type);
}

Evaluator CompileMembership(const LogicalPartitions& partitions, const Schema& schema) {
  if (partitions.columns.empty()) return {};
  std::vector<Expression> alternatives;
  for (const Names& values : partitions.values) {
    std::vector<Expression> matches;
    for (size_t i = 0; i < values.size(); ++i) {
      const Field& column = FieldOf(schema, partitions.columns[i]);
      matches.push_back(Col(column.name) == ConstantOf(values[i], column.type));
    }
    alternatives.push_back(MakeCall(Function::kAnd, std::move(matches)));
  }
  return CompileCondition(MakeCall(Function::kOr, std::move(alternatives)), schema);
}

Columns WithoutMetadata(Columns columns) {
  columns.requested.clear();
  return columns;
}

}  // namespace

Snapshot::Snapshot(Session& session, std::shared_ptr<const BoundPart> part, ShardSplit& split)
    : session_(session),
      part_(std::move(part)),
      split_(split),
      is_wanted_(CompileMembership(session.read().hologres.logical_partitions,
                                   part_->columns.StoredSchema())) {
  StartScan();
}

void Snapshot::StartScan() {
  ++attempts_;
  if (!has_key()) {
    split_.position =
        Cursors(*session_.client().Acquire(), split_.part.Quoted()).Latest(split_.shard);
  }
  rewinder_.emplace(part_->columns.key);
  scan_.emplace(session_, *part_, split_);
}

std::vector<ChangeBatch> Snapshot::Poll(Deadline deadline) {
  if (scan_) {
    for (const ChangeBatch& rows : scan_->Poll(deadline)) rewinder_.value().AddScanned(rows);
    if (scan_->finished()) EndScan();
  } else if (overlap_) {
    ReadOverlap(deadline);
  } else if (auto rows = rewinder_.value().Next()) {
    return {*std::move(rows)};
  } else {
    finished_ = true;
  }
  return {};
}

void Snapshot::EndScan() {
  scan_.reset();
  overlap_end_ =
      Cursors(*session_.client().Acquire(), split_.part.Quoted()).Latest(split_.shard).lsn;
  session_.Describe(split_);  // A TRUNCATE would have left no trace in the binlog.
  if (overlap_end_ <= split_.position.lsn) return;
  overlap_decoder_.emplace(part_->table.label(), WithoutMetadata(part_->columns),
                           postgres::ChangeLogMode::kAll, std::nullopt);
  // A filtered record has no position, so the end could not be seen.
  overlap_.emplace(session_, split_, ShardStream::Filters::kNone);
  overlap_->Connect();
  give_up_ = Clock::now() + session_.client().patience().timeout;
}

void Snapshot::ReadOverlap(Deadline deadline) {
  ShardStream& stream = overlap_.value();
  const int64_t before = stream.position().seen_lsn;
  stream.Read(overlap_decoder_.value(), deadline);
  for (const ChangeBatch& changes : overlap_decoder_.value().Finish()) {
    rewinder_.value().AddChanges(is_wanted_ ? changes.Filter(is_wanted_(*changes.rows()))
                                            : changes);
  }
  const postgres::Patience& patience = session_.client().patience();
  if (stream.position().seen_lsn > before) give_up_ = Clock::now() + patience.timeout;
  if (Clock::now() > give_up_) patience.GiveUp();
  if (stream.split().position.seen_lsn >= overlap_end_) EndOverlap();
}

void Snapshot::EndOverlap() {
  overlap_.reset();
  if (has_key() || !rewinder_.value().saw_changes() || session_.read().hologres.allow_duplicates)
    return;
  if (attempts_ == kAttemptsAtQuiet) {
    Fail(ErrorKind::kContinuity,
         "Shard {} of {} was written during each of {} scans, and with no primary key there is no "
         "telling which of those changes a scan saw. Add a primary key, pause the writers, or "
         "accept "
         "that such changes may count twice with extra_options "
         "{{'source.binlog.initial.allow-duplicates': True}}.",
         split_.shard, part_->table.label(), attempts_);
  }
  StartScan();
}

}  // namespace tailrace::hologres
