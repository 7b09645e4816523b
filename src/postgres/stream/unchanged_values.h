#pragma once

#include <cstdint>
#include <vector>

#include "postgres/table_read.h"

namespace tailrace::postgres {

/// Completes updates whose large unchanged values the server left out, by reading them by key.
///
/// A value read so may be newer than its row. Then a later update of that row is on its way, and
/// the last one is always right.
class UnchangedValues {
 public:
  UnchangedValues(const TableRead& read, const Table& table,
                  const std::vector<BoundColumn>& columns);

  /// Notes a staged row that has absent cells, and the transaction that it came from.
  void Want(int64_t staged_row, uint32_t transaction);

  /// True when the next `Fill` would fetch about as many bytes as a batch holds.
  bool should_fill() const { return std::ssize(rows_) >= rows_per_query_; }

  /// Fills in the wanted rows; the values last until the next call. Gives those rows, in
  /// descending order, that no longer exist.
  std::vector<int64_t> Fill(RowDecoder& decoder);

 private:
  Rows Fetch(Connection& connection, RowDecoder& decoder, const std::vector<size_t>& wanted) const;

  Client client_;
  const Table& table_;
  const std::vector<BoundColumn>& columns_;
  std::vector<size_t> key_;
  std::vector<int64_t> rows_;
  std::vector<uint32_t> transactions_;
  int64_t rows_per_query_ = 1;
  Rows fetched_;
};

}  // namespace tailrace::postgres
