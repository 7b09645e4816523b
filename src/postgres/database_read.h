#pragma once

#include <string>
#include <vector>

#include "postgres/table_read.h"

namespace tailrace::postgres {

/// True if one snapshot, and for streams one slot and one publication, can serve both. Throws if
/// they name the same slot and yet cannot share it.
bool CanShare(const ReadOptions& one, const ReadOptions& other);

/// One job's reads of one database, of which any two `CanShare`. Splits and batches refer to a
/// table by its position here.
struct DatabaseRead {
  /// Only for what the tables agree on: whether they stream, from where, and through which slot.
  const TableRead& any() const { return tables.front(); }

  /// For the connections that serve all tables. They are as patient as any table asks.
  Client ScanClient() const;
  Client StreamClient() const;

  /// The tables as the user typed them.
  std::string label() const;

  /// Throws unless a saved position is that of as many tables.
  void CheckTableCount(size_t saved) const;

  std::vector<TableRead> tables;
};

}  // namespace tailrace::postgres
