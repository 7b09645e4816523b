#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/bytes.h"
#include "postgres/codec/cell.h"
#include "postgres/sql.h"

// The messages of logical replication with the `pgoutput` plug-in, protocol version 1. Times are
// microseconds since 1970, by the server's clock.
namespace tailrace::postgres::pgoutput {

struct KeepAlive {
  /// Every transaction that committed before this position has been sent.
  Lsn sent;
  bool wants_reply;
};

struct Begin {
  Lsn commit_lsn = 0;
  int64_t commit_time = 0;
  uint32_t xid = 0;
};

struct Commit {
  Lsn end_lsn;
};

/// Comes before a table's first change, and again when its definition may have changed.
struct Relation {
  struct Column {
    std::string name;
    Oid type;
    bool in_identity;
  };

  Oid oid;
  std::string schema;
  std::string name;
  std::vector<Column> columns;
};

struct Change {
  enum class Kind : char { kInsert = 'I', kUpdate = 'U', kDelete = 'D' };

  Kind kind;
  Oid relation;
  /// Empty if the identity did not change. Its other columns are absent unless it is whole.
  std::span<const Cell> old_row = {};
  bool old_row_is_whole = false;
  std::span<const Cell> new_row = {};
};

struct Truncate {
  std::vector<Oid> relations;
};

/// A type, an origin or another message that changes no row.
struct Other {};

using Message = std::variant<Other, KeepAlive, Begin, Commit, Relation, Change, Truncate>;

class Parser {
 public:
  /// The rows of a `Change` borrow from `payload`, and last until the next call.
  Message Parse(std::string_view payload);

  /// When the server sent the last message.
  int64_t send_time() const { return send_time_; }

 private:
  Change ParseChange(Change::Kind kind, ByteReader& reader);

  std::vector<Cell> old_row_;
  std::vector<Cell> new_row_;
  int64_t send_time_ = 0;
};

/// Tells the server what was received, and what it may forget; zero confirms nothing new.
std::string StatusUpdate(Lsn received, Lsn confirmed, bool wants_reply);

}  // namespace tailrace::postgres::pgoutput
