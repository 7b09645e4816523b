#include "postgres/stream/unchanged_values.h"

#include <algorithm>

#include "postgres/scan/scan_query.h"
#include "postgres/stream/visibility.h"

namespace tailrace::postgres {

UnchangedValues::UnchangedValues(const TableRead& read, const Table& table,
                                 const std::vector<BoundColumn>& columns)
    : client_(read.options.StreamClient(read.context.stop)), table_(table), columns_(columns) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (Contains(read.declared_key, columns[i].name())) key_.push_back(i);
  }
}

void UnchangedValues::Want(int64_t staged_row, uint32_t transaction) {
  rows_.push_back(staged_row);
  transactions_.push_back(transaction);
}

std::vector<int64_t> UnchangedValues::Fill(RowDecoder& decoder) {
  constexpr int64_t kBytesPerQuery = 4 << 20;
  constexpr int64_t kMaxRowsPerQuery = 256;
  if (rows_.empty()) return {};

  std::vector<size_t> wanted;
  for (size_t column = 0; column < columns_.size(); ++column) {
    const auto lacks = [&](int64_t row) {
      return decoder.staged_row(row)[column].size == Cell::kAbsent;
    };
    if (std::ranges::any_of(rows_, lacks)) wanted.push_back(column);
  }
  fetched_ = client_.WithConnection(
      [&](Connection& connection) { return Fetch(connection, decoder, wanted); });

  std::vector<int64_t> gone;
  int64_t bytes = 1;
  for (int answer = fetched_.size() - 1; answer >= 0; --answer) {
    const int64_t row = rows_.at(answer);
    if (!fetched_.At(answer, 0).has_value()) gone.push_back(row);
    for (int i = 0; i < std::ssize(wanted); ++i) {
      Cell& cell = decoder.staged_row(row)[wanted[i]];
      if (cell.size == Cell::kAbsent) cell = fetched_.At(answer, i + 1);
      bytes += std::max(cell.size, 0);
    }
  }
  decoder.CountBytes(bytes);
  rows_per_query_ = std::clamp<int64_t>(kBytesPerQuery * std::ssize(rows_) / bytes, 1,
                                        std::min(2 * rows_per_query_, kMaxRowsPerQuery));
  rows_.clear();
  transactions_.clear();
  return gone;
}

// Gives one row for each wanted row, in order, whose first column is NULL if the row is gone.
Rows UnchangedValues::Fetch(Connection& connection, RowDecoder& decoder,
                            const std::vector<size_t>& wanted) const {
  const Format format = columns_[wanted.front()].wire.format;
  Statement statement;
  Names keys;
  for (const int64_t row : rows_) {
    Names values{std::to_string(keys.size())};
    for (const size_t column : key_) {
      const Cell cell = decoder.staged_row(row)[column];
      values.push_back(
          statement.Add({cell.has_value() ? std::optional<std::string>(cell.bytes()) : std::nullopt,
                         format, table_.FindColumn(columns_[column].name())->base_type_oid}));
    }
    keys.push_back("(" + Join(values) + ")");
  }
  const auto stored = [&](size_t column) {
    return "t." + QuoteIdentifier(columns_[column].name());
  };
  Names matches;
  for (const size_t column : key_) {
    matches.push_back(fmt::format("{} = k.column{}", stored(column), matches.size() + 2));
  }
  Names items{"t.tableoid"};
  for (const size_t column : wanted) items.push_back(stored(column));

  Visibility::Await(connection, transactions_);
  connection.Query(BeginScan(connection, "READ COMMITTED") + TextOutputSettings("SET LOCAL"));
  statement.sql =
      fmt::format("SELECT {} FROM (VALUES {}) k LEFT JOIN {} t ON {} ORDER BY k.column1",
                  Join(items), Join(keys), table_.root().name, Join(matches, " AND "));
  Rows rows = connection.Execute(statement, format);
  connection.Query("COMMIT");
  if (rows.size() != std::ssize(rows_)) {
    Fail(ErrorKind::kSchema, "The key of {} is no longer unique. Use binlog_change_log_mode='ALL'.",
         table_.label());
  }
  return rows;
}

}  // namespace tailrace::postgres
