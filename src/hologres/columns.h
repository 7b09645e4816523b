#pragma once

#include <string>
#include <vector>

#include "hologres/read.h"

namespace tailrace::hologres {

/// The columns of one read. Every transport gives the stored ones in their inferred types, and
/// `Conformer` makes the requested ones from those.
struct Columns {
  /// Throws unless the table can be read as requested.
  Columns(const Read& read, const Table& table);

  /// Changes when a stored column does.
  std::string Signature() const;
  /// Their numbers in `table`, which tell a column from another that took its name and type.
  std::string Numbers(const Table& table) const;
  Schema StoredSchema() const;

  std::vector<BoundColumn> requested;
  /// The physical ones among them and, in a stream, what its snapshot needs besides. Never empty.
  std::vector<WireColumn> stored;
  /// Positions in `stored`. Empty if there is no key, or none that the binlog carries.
  std::vector<int> key;
  /// The same for the declared key, in UPSERT mode.
  std::vector<int> upsert_key;
};

inline bool IsBitmap(const postgres::PgType& type) { return type.name.ends_with("roaringbitmap"); }
bool IsTimeWithZone(const postgres::PgType& type);
/// The `n` of char(n), or else zero.
int PaddedLength(const postgres::PgType& type);

}  // namespace tailrace::hologres
