#include "postgres/database_read.h"

#include <algorithm>

namespace tailrace::postgres {
namespace {

Client MostPatient(const DatabaseRead& read, decltype(&ReadOptions::ScanClient) client_of) {
  const std::stop_token& stop = read.any().context.stop;
  ClientOptions options = read.any().options.client;
  Patience patience = (read.any().options.*client_of)(stop).patience();
  for (const TableRead& table : read.tables) {
    const Client own = (table.options.*client_of)(stop);
    options.retry = std::ranges::max(options.retry, own.options().retry, {}, &RetryPolicy::count);
    options.pool = std::ranges::max(options.pool, own.options().pool, {}, &PoolOptions::size);
    patience.timeout = std::max(patience.timeout, own.patience().timeout);
  }
  return {std::move(options), std::move(patience)};
}

}  // namespace

bool CanShare(const ReadOptions& one, const ReadOptions& other) {
  if (one.client.login.Resolve().parameters != other.client.login.Resolve().parameters)
    return false;
  if (!one.stream || !other.stream) return !one.stream && !other.stream;
  const StreamOptions& ours = *one.stream;
  const StreamOptions& theirs = *other.stream;
  if (ours.slot != theirs.slot) return false;
  const bool agree = ours.publication == theirs.publication && ours.startup == theirs.startup &&
                     ours.start_time == theirs.start_time;
  if (ours.slot && !agree) {
    Fail(ErrorKind::kInvalidArgument,
         "The reads of {} and {} both use the slot '{}', which can serve only one stream. Give "
         "them the same 'publication.name', binlog_startup_mode and start_time, or a slot each.",
         one.table, other.table, *ours.slot);
  }
  return agree;
}

Client DatabaseRead::ScanClient() const { return MostPatient(*this, &ReadOptions::ScanClient); }

Client DatabaseRead::StreamClient() const { return MostPatient(*this, &ReadOptions::StreamClient); }

void DatabaseRead::CheckTableCount(size_t saved) const {
  if (saved == tables.size()) return;
  Fail(ErrorKind::kContinuity,
       "The saved position is that of {} tables, and this job reads {}. Start from a new snapshot.",
       saved, tables.size());
}

std::string DatabaseRead::label() const {
  Names names;
  for (const TableRead& table : tables) {
    if (!Contains(names, table.options.table)) names.push_back(table.options.table);
  }
  return Join(names);
}

}  // namespace tailrace::postgres
