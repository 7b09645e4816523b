#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connector/bad_rows.h"
#include "core/calendar.h"
#include "core/change_batch.h"
#include "postgres/codec/cell.h"
#include "postgres/codec/pg_type.h"

namespace arrow {
class Schema;
}

namespace tailrace::postgres {

class ColumnDecoder;
struct Conversion;

struct WireColumn {
  Field declared;
  PgType source;
  Format format;
};

/// Turns rows of cells into change batches, for scans and streams alike.
///
/// Rows are staged as cells, then decoded a column at a time while they are still in the cache.
class RowDecoder {
 public:
  using DecoderFactory = std::unique_ptr<ColumnDecoder> (*)(const Conversion&);

  /// `table` is for messages. With no factory, cells are in PostgreSQL's formats.
  RowDecoder(std::string table, std::vector<WireColumn> columns, const TimeZone& zone,
             std::optional<int64_t> batch_rows, DecoderFactory factory = nullptr);
  RowDecoder(const RowDecoder&) = delete;
  RowDecoder& operator=(const RowDecoder&) = delete;
  ~RowDecoder();

  /// Before the first row. A row with a value that does not fit is then a bad one.
  void TreatMisfitsAs(BadRows bad_rows) { bad_rows_ = std::move(bad_rows); }

  /// Adds a row for the caller to fill in. Its cells must stay valid until `Flush`.
  std::span<Cell> StageRow() {
    if (staged_cells_ + width_ > cells_.size()) cells_.resize(staged_cells_ + width_);
    staged_cells_ += width_;
    ++num_rows_;
    return {cells_.data() + staged_cells_ - width_, width_};
  }

  std::span<Cell> staged_row(int64_t index) { return {cells_.data() + (index * width_), width_}; }
  int64_t num_staged() const { return num_rows_ - num_flushed_; }
  void DropStagedRow(int64_t index);

  bool should_flush() const {
    return staged_cells_ >= kCellsPerFlush && num_staged() >= kRowsPerFlush;
  }
  /// Decodes the staged rows. Throws, naming the column, if a value does not fit and bad rows are
  /// not passed over.
  void Flush();

  /// Counts bytes of input towards the size of the batch.
  void CountBytes(size_t bytes) { bytes_ += bytes; }
  bool is_full() const { return bytes_ >= kBytesPerBatch || num_rows_ >= max_rows_; }
  size_t num_bytes() const { return bytes_; }
  int64_t num_rows() const { return num_rows_; }

  /// All rows so far, within the cap on a batch's rows. With no kinds, they are inserts.
  std::vector<ChangeBatch> Finish(std::vector<RowKind> kinds = {});

 private:
  static constexpr size_t kCellsPerFlush = 2048;
  static constexpr int64_t kRowsPerFlush = 48;
  static constexpr size_t kBytesPerBatch = size_t{4} << 20;

  /// A value that was decoded as NULL, since it does not fit.
  struct BadCell {
    int64_t row;
    size_t column;
    Value value;
    std::string error;
  };

  std::unique_ptr<ColumnDecoder> MakeDecoder(const WireColumn& column, const DataType& type) const;
  std::optional<Misfit> Try(size_t column, CellColumn cells);
  void BlankMisfits(size_t column);
  Value AsSent(const WireColumn& column, const Cell& cell) const;
  ChangeBatch WithoutBadRows(const ChangeBatch& changes);
  Error Explain(const WireColumn& column, const Misfit& value) const;

  std::string table_;
  std::vector<WireColumn> columns_;
  size_t width_;
  int64_t max_rows_;
  TimeZone zone_;
  DecoderFactory factory_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::unique_ptr<ColumnDecoder>> decoders_;
  std::vector<Cell> cells_;
  size_t staged_cells_ = 0;
  int64_t num_rows_ = 0;
  int64_t num_flushed_ = 0;
  size_t bytes_ = 0;

  BadRows bad_rows_;
  /// Where bad rows are passed over, these see each value first: a failure spoils a decoder.
  std::vector<std::unique_ptr<ColumnDecoder>> tasters_;
  std::vector<BadCell> bad_cells_;
};

}  // namespace tailrace::postgres
