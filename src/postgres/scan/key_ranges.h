#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "postgres/client/connection.h"
#include "postgres/table.h"

namespace tailrace::postgres {

struct KeyColumn {
  std::string name;
  Oid type_oid = 0;
  Oid base_type_oid = 0;
  /// Quoted; empty if the type has none.
  std::string collation;
};

/// A table cut into ranges of a key, and how far a scan of them has got. Unlike pages, these mean
/// the same in every snapshot. Only the server can tell which range a key is in.
struct KeyRanges {
  static constexpr Lsn kUnread = std::numeric_limits<Lsn>::max();

  /// Cuts the table by a sample, into one range if it is small or has no key that will do. The
  /// connection is in a transaction, which is left without a lock on the table.
  static KeyRanges Plan(Connection& connection, const Table& table, const Names& declared_key);

  Names KeyNames() const;
  /// SQL that selects the rows of a range. Empty if that is all of them.
  std::string Condition(size_t range, const Table& table) const;
  /// SQL for the number of the range that holds a key, given the SQL for its parts.
  std::string RangeOf(const Names& parts) const;

  /// Joins the neighbours that were read at one position.
  KeyRanges Merged() const;

  std::vector<KeyColumn> key = {};
  /// As text, the least key of each range but the first.
  std::vector<Names> bounds = {};
  /// For each range, the position of the snapshot that it was read in. That saw the transactions
  /// that committed before.
  std::vector<Lsn> read_at = {kUnread};
};

}  // namespace tailrace::postgres
