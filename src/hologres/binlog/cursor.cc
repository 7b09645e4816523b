#include "hologres/binlog/cursor.h"

#include "postgres/sql.h"

namespace tailrace::hologres {
namespace {

constexpr std::string_view kByEnd = "hg_get_binlog_cursor";

}  // namespace

std::optional<Cursors::Record> Cursors::Ask(std::string_view function, const std::string& where,
                                            int shard) {
  const Rows rows = connection_.Query(
      fmt::format("SELECT hg_binlog_lsn, hg_binlog_timestamp_us FROM {}({}, {}, {})", function,
                  postgres::QuoteLiteral(table_), postgres::QuoteLiteral(where), shard));
  if (rows.empty()) return std::nullopt;
  Rows::Row row = rows[0];
  const Record record{ParseNumber<int64_t>(row.Text()).value_or(0),
                      ParseNumber<int64_t>(row.Text()).value_or(0)};
  return record.lsn > 0 ? std::optional(record) : std::nullopt;
}

Position Cursors::Before(Record record) {
  return {record.lsn - 1, record.lsn - 1, record.written_at, record.written_at};
}

Position Cursors::Latest(int shard) {
  const Record last = Ask(kByEnd, "LATEST", shard).value_or(Record{});
  return {last.lsn, last.lsn, last.written_at, now_};
}

Position Cursors::Earliest(int shard) {
  const auto first = Ask(kByEnd, "OLDEST", shard);
  return first ? Before(*first) : Position{.complete_until = now_};
}

Position Cursors::From(int shard, int64_t micros, const Properties& properties) {
  Position position = Latest(shard);
  if (micros < now_) {
    const int64_t horizon = now_ - properties.binlog_ttl_micros;
    if (std::max(micros, properties.created_micros.value_or(micros)) < horizon) {
      const auto oldest = Ask(kByEnd, "OLDEST", shard);
      if (!oldest || oldest->written_at > micros) FailExpired(shard, micros);
    }
    const auto first =
        Ask("hg_get_binlog_cursor_by_timestamp", Format(Timestamp{micros}) + "+00", shard);
    if (first && first->lsn <= position.lsn) position = Before(*first);
  }
  return position;
}

void Cursors::CheckKept(int shard, const Position& position, const Properties& properties) {
  const auto oldest = Ask(kByEnd, "OLDEST", shard);
  if (oldest && oldest->lsn <= position.lsn + 1) return;
  // Positions have gaps, so only time can tell. A quiet shard's last record expires harmlessly.
  const int64_t horizon = now_ - std::min(position.shortest_ttl, properties.binlog_ttl_micros);
  if (position.written_at < horizon && position.complete_until >= horizon) return;
  FailExpired(shard, position.complete_until);
}

void Cursors::FailExpired(int shard, int64_t since) const {
  Fail(ErrorKind::kContinuity,
       "Changes to shard {} of {} since {} may have expired from the binlog. Start from a new "
       "snapshot "
       "(binlog_startup_mode='INITIAL'), or from what is left ('EARLIEST_OFFSET'). A longer "
       "binlog_ttl prevents this, but brings nothing back.",
       shard, table_, ToString(Instant{since}));
}

}  // namespace tailrace::hologres
