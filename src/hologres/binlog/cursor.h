#pragma once

#include <optional>
#include <string>

#include "hologres/catalog.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// Finds positions in the binlog of one table.
class Cursors {
 public:
  /// `table` is quoted.
  Cursors(Connection& connection, std::string table)
      : connection_(connection), table_(std::move(table)), now_(ServerTime(connection)) {}

  /// Behind all that has been written.
  Position Latest(int shard);
  /// Before all that is still kept.
  Position Earliest(int shard);
  /// Before the first record at or after that time, so far. Throws if such a record may have
  /// expired.
  Position From(int shard, int64_t micros, const Properties& properties);

  /// Throws if a record after the position may have expired; the server would skip it in silence.
  void CheckKept(int shard, const Position& position, const Properties& properties);
  [[noreturn]] void FailExpired(int shard, int64_t since) const;

 private:
  struct Record {
    int64_t lsn;
    int64_t written_at;
  };

  static Position Before(Record record);
  std::optional<Record> Ask(std::string_view function, const std::string& where, int shard);

  Connection& connection_;
  std::string table_;
  int64_t now_;
};

}  // namespace tailrace::hologres
