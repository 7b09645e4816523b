#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.h"

// Rows as bytes, for hashing and for state. Two rows of the same types have the same bytes exactly
// when they are the same row; NULL is the same as NULL.
namespace tailrace {

class RowEncoder {
 public:
  explicit RowEncoder(arrow::ArrayVector columns);
  RowEncoder(const RowEncoder&) = delete;
  RowEncoder& operator=(const RowEncoder&) = delete;
  ~RowEncoder();

  void Append(int64_t row, std::string& bytes) const;
  /// Replaces `bytes` with this many rows. Gives where each starts, and where the last ends.
  std::vector<size_t> EncodeAll(int64_t rows, std::string& bytes) const;
  /// Valid until the next call.
  std::string_view operator()(int64_t row);

 private:
  class Column;

  arrow::ArrayVector arrays_;
  std::vector<Column> columns_;
  std::string scratch_;
};

// Each appends one value as `RowEncoder` would.
inline void AppendEncodedNull(std::string& row) { row.push_back(0); }

template <typename Number>
void AppendEncoded(Number number, std::string& row) {
  std::array<char, 1 + sizeof(Number)> bytes{1};
  std::memcpy(&bytes[1], &number, sizeof(Number));
  row.append(bytes.data(), bytes.size());
}

/// Turns encoded rows back into columns.
class RowBuilder {
 public:
  explicit RowBuilder(std::shared_ptr<arrow::Schema> schema);
  RowBuilder(const RowBuilder&) = delete;
  RowBuilder& operator=(const RowBuilder&) = delete;
  ~RowBuilder();

  /// Consumes one row.
  void Append(ByteReader& bytes);
  void Append(std::string_view row);
  std::shared_ptr<arrow::RecordBatch> Finish();

 private:
  class Column;

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Column> columns_;
  int64_t num_rows_ = 0;
};

}  // namespace tailrace
