#include "hologres/binlog/binlog_reader.h"

namespace tailrace::hologres {

BinlogReader::BinlogReader(Session& session)
    : session_(session), lag_ms_((*session.read().context.metrics)["source.lag_ms"]) {
  look_for_removals_.Postpone({});
}

void BinlogReader::Add(const ShardSplit& split) {
  shards_.push_back({{session_, split, ShardStream::Filters::kAsRequested},
                     session_.client().NewBackoff(),
                     shards_added_++});
  (*session_.read().context.metrics)["source.is_following"] = 1;
}

template <typename Work>
void BinlogReader::Attempt(Shard& shard, Work work) {
  try {
    try {
      work();
    } catch (const Error& error) {
      if (!Backoff::MayPass(error)) session_.Rethrow(error, shard.stream.split());
      shard.stream.Disconnect();
      shard.connect_at = Clock::now() + shard.backoff.DelayAfter(error);
    }
  } catch (const RowsRemoved& removed) {
    if (removed.successor != 0) {
      shard.stream.RestartIn(removed.successor);
    } else {
      shard.stream.Abandon();
    }
  }
}

void BinlogReader::Connect(Shard& shard) {
  if (!decoder_) {
    const Read& read = session_.read();
    const auto part = session_.Describe(shard.stream.split());
    const postgres::StreamOptions& options = read.options.stream.value();
    decoder_.emplace(part->table.label(), part->columns, options.mode, options.batch_rows);
    conformer_.emplace(read, part->table, part->columns);
  }
  shard.stream.Connect();
}

Polled BinlogReader::Poll(Deadline deadline) {
  LookForRemovals();
  // Connecting to hundreds takes a while, so those that are up are served in between.
  for (Shard& shard : shards_) {
    if (shard.stream.channel() != nullptr || Clock::now() < shard.connect_at ||
        shard.stream.is_abandoned())
      continue;
    Attempt(shard, [&] { Connect(shard); });
    if (Clock::now() > deadline) break;
  }
  KeepAlive();
  ReadReady(deadline);

  Polled polled;
  if (decoder_) {
    for (const ChangeBatch& batch : decoder_->Finish())
      polled.batches.push_back(conformer_.value().Apply(batch, shards_.front().stream.split()));
  }
  shards_.remove_if([&, now = session_.ServerNow()](const Shard& shard) {
    if (shard.stream.is_done(now)) polled.finished.push_back(Serialize(shard.stream.split()));
    return shard.stream.is_done(now);
  });
  ReportLag();
  return polled;
}

void BinlogReader::ReadReady(Deadline deadline) {
  while (true) {
    std::vector<std::list<Shard>::iterator> connected;
    std::vector<postgres::CopyChannel*> channels;
    Deadline wait_until = !decoder_ || decoder_->is_empty() ? deadline : Deadline();
    for (auto shard = shards_.begin(); shard != shards_.end(); ++shard) {
      if (shard->stream.channel() == nullptr) {
        wait_until = std::min(wait_until, shard->connect_at);
        continue;
      }
      connected.push_back(shard);
      channels.push_back(shard->stream.channel());
    }
    if (channels.empty()) {
      Sleep(wait_until - Clock::now(), session_.read().context.stop);
      return;
    }

    BinlogDecoder& decoder = decoder_.value();
    const auto ready = postgres::CopyChannel::WaitForAny(channels, wait_until);
    for (size_t i = 0; i < connected.size() && !decoder.is_full(); ++i) {
      if (!ready[i]) continue;
      Shard& shard = *connected[i];
      Attempt(shard, [&] {
        const Position before = shard.stream.position();
        shard.stream.Read(decoder, Deadline());
        const Position& after = shard.stream.position();
        if (after.lsn != before.lsn || after.complete_until != before.complete_until)
          shard.backoff.NoteProgress();
      });
      // To the back of the line, so that a backlog in one shard does not starve the others.
      shards_.splice(shards_.end(), shards_, connected[i]);
    }
    if (!Contains(ready, true) || decoder.is_full() || Clock::now() > deadline) return;
  }
}

// The stream of a table that was truncated, dropped or detached may just go on. Unless the job
// ignores such events, the enumerator ends it.
void BinlogReader::LookForRemovals() {
  const Tolerances& tolerances = session_.read().context.config.tolerances;
  if (!tolerances.ignores_truncates && !tolerances.ignores_dropped_partitions) return;
  if (!look_for_removals_.Due()) return;
  std::vector<PartName> names;
  for (const Shard& shard : shards_) names.push_back(shard.stream.part());
  auto [properties, attached] = session_.client().WithConnection([&](Connection& connection) {
    return std::pair(ReadProperties(connection, names), FindAttached(connection, names));
  });
  for (Shard& shard : shards_) {
    const ShardSplit split = shard.stream.split();
    if (split.is_of_partition() && !attached.contains(split.part.Quoted())) {
      shard.stream.Abandon();
    } else if (properties[split.part.Quoted()].table_id != split.part.table_id) {
      Attempt(shard, [&] { session_.Describe(split); });
    }
  }
}

// Readers share the gauge, which shows the greatest lag: any may raise it, and its owner lower it.
void BinlogReader::ReportLag() {
  int64_t lag_ms = 0;
  if (!shards_.empty()) {
    const int64_t now = session_.ServerNow();
    for (const Shard& shard : shards_)
      lag_ms = std::max(lag_ms, (now - shard.stream.position().complete_until) / 1000);
  }
  int64_t shown = lag_ms_;
  while ((lag_ms > shown || shown == reported_lag_ms_) &&
         !lag_ms_.compare_exchange_weak(shown, lag_ms)) {
  }
  reported_lag_ms_ = lag_ms;
}

void BinlogReader::KeepAlive() {
  for (Shard& shard : shards_) Attempt(shard, [&] { shard.stream.KeepAlive(); });
  ReportLag();
}

std::vector<Split> BinlogReader::Save() {
  // In a steady order, so that a checkpoint sees which have not changed.
  std::vector<Shard*> shards;
  for (Shard& shard : shards_) shards.push_back(&shard);
  std::ranges::sort(shards, {}, &Shard::number);
  std::vector<Split> splits;
  for (Shard* shard : shards) splits.push_back(shard->stream.Save());
  return splits;
}

}  // namespace tailrace::hologres
