#include "hologres/binlog/binlog_reader.h"

namespace tailrace::hologres {

void BinlogReader::Add(const ShardSplit& split) {
  shards_.push_back(
      {{session_, split, ShardStream::Filters::kAsRequested}, session_.client().NewBackoff()});
}

template <typename Work>
void BinlogReader::Attempt(Shard& shard, Work work) {
  try {
    work();
  } catch (const Error& error) {
    if (!Backoff::MayPass(error)) session_.Rethrow(error, shard.stream.split());
    shard.stream.Disconnect();
    shard.connect_at = Clock::now() + shard.backoff.DelayAfter(error);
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
  // Connecting to hundreds takes a while, so those that are up are served in between.
  for (Shard& shard : shards_) {
    if (shard.stream.channel() != nullptr || Clock::now() < shard.connect_at) continue;
    Attempt(shard, [&] { Connect(shard); });
    if (Clock::now() > deadline) break;
  }
  KeepAlive();
  ReadReady(deadline);

  Polled polled;
  if (!decoder_) return polled;
  for (const ChangeBatch& batch : decoder_->Finish()) {
    polled.batches.push_back(conformer_.value().Apply(batch, shards_.front().stream.split()));
  }
  shards_.remove_if([&, now = session_.ServerNow()](const Shard& shard) {
    if (shard.stream.is_done(now)) polled.finished.push_back(Serialize(shard.stream.split()));
    return shard.stream.is_done(now);
  });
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

void BinlogReader::KeepAlive() {
  for (Shard& shard : shards_) Attempt(shard, [&] { shard.stream.KeepAlive(); });
}

std::vector<Split> BinlogReader::Save() const {
  std::vector<Split> splits;
  for (const Shard& shard : shards_) splits.push_back(Serialize(shard.stream.split()));
  return splits;
}

}  // namespace tailrace::hologres
