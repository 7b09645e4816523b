#pragma once

#include <string_view>

#include "core/bytes.h"
#include "postgres/codec/array.h"
#include "postgres/codec/row_decoder.h"

namespace tailrace::postgres {

constexpr std::string_view kCopySignature("PGCOPY\n\377\r\n\0", 11);

/// The row in one message of binary COPY, less the file header that the first message carries.
/// Empty for the trailer.
inline std::string_view CopyRowIn(std::string_view message) {
  using std::string_view_literals::operator""sv;
  // No row starts like the signature, which would mean 20,551 columns.
  if (message.starts_with(kCopySignature)) {
    ByteReader header(message.substr(kCopySignature.size()));
    header.Read<uint32_t>();  // Flags.
    header.Take(header.Read<uint32_t>());
    message = header.rest();
  }
  return message == "\377\377"sv ? std::string_view() : message;
}

inline void StageCopyRow(std::string_view row, RowDecoder& decoder) {
  ByteReader reader(row);
  const std::span<Cell> cells = decoder.StageRow();
  if (reader.Read<uint16_t>() != cells.size()) FailMalformed("a row with other columns");
  for (Cell& cell : cells) cell = ReadSizedCell(reader);
  if (!reader.rest().empty()) FailMalformed("more than a row in one message");
  decoder.CountBytes(row.size());
  if (decoder.should_flush()) decoder.Flush();
}

}  // namespace tailrace::postgres
