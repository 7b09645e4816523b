#include "postgres/stream/history.h"

#include "core/fail.h"
#include "postgres/codec/temporal.h"

namespace tailrace::postgres {
namespace {

/// Where the slot stands, if that is behind the split and the server may have lost what follows: it
/// has started since the last commit that was read, or has ended a recovery before the position.
std::optional<Lsn> FindStartOfDoubt(Connection& connection, const StreamSplit& split) {
  const Rows found = connection.QueryCatalog(fmt::format(
      R"(SELECT confirmed_flush_lsn FROM pg_replication_slots
         WHERE slot_name = {0} AND confirmed_flush_lsn < '{1}'
           AND (extract(epoch FROM pg_postmaster_start_time()) * 1e6 > {2}
                OR pg_last_wal_replay_lsn() < '{1}'))",
      QuoteLiteral(split.slot), FormatLsn(split.position.lsn), split.last_commit.micros));
  return found.empty() ? std::nullopt : std::optional(ParseLsn(found[0].Text()));
}

/// Of those that the slot holds before the split's position; zeros if there is none.
LastCommit PeekAtLastCommit(Connection& connection, const StreamSplit& split) {
  // A transaction's first message is 'B', its commit's position and its time.
  const Rows found = connection.QueryCatalog(fmt::format(
      R"(SELECT commit_lsn, commit_time
         FROM (SELECT ('x' || encode(substr(data, 2, 8), 'hex'))::bit(64)::int8 AS commit_lsn,
                      ('x' || encode(substr(data, 10, 8), 'hex'))::bit(64)::int8 AS commit_time
               FROM pg_logical_slot_peek_binary_changes({}, '{}', NULL, 'proto_version', '1',
                                                        'publication_names', {}, 'binary', 'true')
               WHERE substr(data, 1, 1) = 'B') begins
         WHERE commit_lsn < {} ORDER BY commit_lsn DESC LIMIT 1)",
      QuoteLiteral(split.slot), FormatLsn(split.position.lsn),
      QuoteLiteral(QuoteIdentifier(split.publication)), split.position.lsn));
  if (found.empty()) return {};
  Rows::Row row = found[0];
  return {row.Number<Lsn>(), row.Number<int64_t>() + kEpochMicros};
}

}  // namespace

void CheckSameHistory(Connection& connection, const StreamSplit& split) {
  const std::optional<Lsn> start = FindStartOfDoubt(connection, split);
  if (!start) return;
  const LastCommit& last = split.last_commit;
  const bool has_read_none = last.micros == 0;
  if (has_read_none && *start < last.lsn) return;  // A user's slot holds what the stream skipped.
  const LastCommit expected = has_read_none || last.lsn < *start ? LastCommit() : last;
  if (PeekAtLastCommit(connection, split) != expected) FailHistoryDiffers(split);
}

void FailHistoryDiffers(const StreamSplit& split) {
  Fail(ErrorKind::kContinuity,
       "This stream has read the slot '{}' up to {}, and the server's log now holds other changes "
       "before that, as after restoring a backup. Start again from a new snapshot.",
       split.slot, FormatLsn(split.position.lsn));
}

}  // namespace tailrace::postgres
