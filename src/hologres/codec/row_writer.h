#pragma once

#include <string>

#include "postgres/sent_column.h"

// Writes the rows that `BinaryRow` reads.
namespace tailrace::hologres {

/// Builds a row, or an array, one field at a time.
class BinaryRowWriter {
 public:
  static BinaryRowWriter ForRow(size_t fields);
  /// Elements are `width` bytes each, or of any length if that is zero.
  static BinaryRowWriter ForArray(size_t elements, size_t width);

  void SetNull(size_t field);
  /// The low `width` bytes of `bits`.
  void SetFixed(size_t field, int64_t bits, size_t width);
  void SetBytes(size_t field, std::string_view bytes);

  const std::string& bytes() const { return bytes_; }

 private:
  BinaryRowWriter(size_t first_bit, size_t slots, size_t slot_width, size_t fields);

  size_t first_bit_;
  size_t slots_;
  size_t slot_width_;
  std::string bytes_;
};

bool FitsBinaryRows(const postgres::SentRows& rows);
/// The data of a COPY in the format `binaryrow`.
std::string EncodeBinaryRowCopy(const postgres::SentRows& rows);

}  // namespace tailrace::hologres
