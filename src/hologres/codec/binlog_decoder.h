#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "hologres/codec/binary_row.h"
#include "hologres/columns.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// Where the stored columns are in one stream's rows, which do not describe themselves.
struct BinlogLayout {
  /// `sent` is what the server sends of each row, in the table's order.
  BinlogLayout(const Columns& columns, const Names& sent);

  size_t fields;
  std::vector<size_t> field_of_column;
};

/// How far one shard's stream has been decoded.
struct ShardProgress {
  int32_t shard = 0;
  Position position;
  /// The first half of an update, while it waits for the second. The position has not passed it.
  std::string row_before;
};

/// Turns binlog messages, of any number of shards, into batches of the stored columns. After them
/// come those of the requested metadata columns that differ from row to row.
class BinlogDecoder {
 public:
  BinlogDecoder(std::string table, const Columns& columns, postgres::ChangeLogMode mode,
                std::optional<int64_t> batch_rows);

  void Decode(const BinlogMessage& message, const BinlogLayout& layout, ShardProgress& progress);

  bool is_full() const;
  bool is_empty() const { return rows_.num_rows() == 0; }
  std::vector<ChangeBatch> Finish();

 private:
  void DecodeRow(std::string_view bytes, bool is_last, const BinlogLayout& layout,
                 ShardProgress& progress);
  void StageRowBefore(const BinlogLayout& layout, ShardProgress& progress);
  bool HaveSameKey(const BinaryRow& one, const BinaryRow& other, const BinlogLayout& layout) const;
  void Stage(RowKind kind, const BinaryRow& row, const BinlogLayout& layout, const int32_t& shard);
  void Flush();

  std::string table_;
  Columns columns_;
  postgres::ChangeLogMode mode_;
  std::vector<int32_t> widths_;
  /// The stored columns whose text the binlog does not hold as it is read.
  std::vector<size_t> respelled_;
  std::vector<postgres::Metadata> metadata_;
  postgres::RowDecoder rows_;
  std::vector<RowKind> kinds_;
  /// What staged cells point to, if not to the message.
  std::deque<std::string> scratch_;
};

}  // namespace tailrace::hologres
