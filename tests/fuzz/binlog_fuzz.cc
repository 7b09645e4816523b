// Hologres's binlog, from its messages to the declared columns.

#include <arrow/buffer.h>

#include "core/schema.h"
#include "hologres/codec/binlog_decoder.h"
#include "hologres/codec/conformer.h"
#include "hologres/codec/lz4.h"
#include "hologres/codec/row_writer.h"
#include "hologres/codec/value_decoder.h"
#include "sql_columns.h"

namespace tailrace::fuzz {
namespace {

using hologres::BinaryRowWriter;

void Run(Input& input) {
  hologres::Read read;
  auto declared = ColumnsOf(input.Piece());
  for (postgres::WireColumn& column : declared) {
    // As the catalogue does.
    if (column.source.dimensions > 1) column.source.scalar = postgres::Scalar::kOther;
  }
  const postgres::Table table = Follow(declared, input, read);
  const bool is_compressed = input.Choice(2) == 1;
  const hologres::Columns columns(read, table);
  const hologres::BinlogLayout layout(columns, PhysicalNames(columns.requested));
  const hologres::Conformer conformer(read, table, columns);
  hologres::BinlogDecoder decoder("t", columns, read.options.stream->mode, std::nullopt);
  hologres::ShardProgress progress;
  while (input.has_more()) {
    const std::string_view piece = input.Piece();
    const auto unpacked = is_compressed ? hologres::UnpackLz4(piece) : nullptr;
    decoder.Decode(hologres::BinlogMessage(unpacked ? std::string_view(*unpacked) : piece), layout,
                   progress);
    for (const ChangeBatch& batch : decoder.Finish()) {
      RequireValid(batch);
      RequireValid(conformer.Apply(batch, {}));
    }
  }
}

void Fill(BinaryRowWriter& row, size_t field, const postgres::PgType& source,
          const DataType& type) {
  if (type.id() == DataType::Id::kList) {
    const DataType element = postgres::ElementOf(type);
    auto array = BinaryRowWriter::ForArray(2, hologres::WidthInSlot(element));
    Fill(array, 0, source, element);
    array.SetNull(1);
    row.SetBytes(field, array.bytes());
  } else if (const int32_t width = hologres::WidthInSlot(type); width > 0) {
    row.SetFixed(field, 1, width);
  } else if (hologres::IsTimeWithZone(source)) {
    row.SetBytes(field, std::string(12, '\0'));
  } else {
    row.SetBytes(field, field == 0 || type.id() == DataType::Id::kDecimal ? "d" : "字 and more");
  }
}

/// A row for each event: insert, both halves of an update, delete and heartbeat.
std::string MessageOf(const postgres::WireColumn& column) {
  constexpr std::array kEvents{5, 3, 7, 2, 27};
  std::string message(20, '\0');
  AppendBigEndian(message, SwapBytes(uint32_t{kEvents.size()}));
  std::string rows;
  int64_t lsn = 0;
  for (const int event : kEvents) {
    const auto offset = static_cast<uint32_t>(8 + (4 * kEvents.size()) + rows.size());
    AppendBigEndian(message, SwapBytes(offset));
    auto row = BinaryRowWriter::ForRow(4);
    row.SetFixed(0, ++lsn, 8);
    row.SetFixed(1, event, 8);
    Fill(row, 3, column.source, column.declared.type);
    rows += row.bytes();
  }
  return message + rows;
}

Names Seeds() {
  Names seeds;
  for (const std::string& column : InferredColumns()) {
    const std::string message = MessageOf(ColumnsOf(column)[0]);
    const size_t mode = seeds.size() % 3;
    const bool is_compressed = seeds.size() % 10 == 0;
    const std::string rest = Input::Of({mode, mode, is_compressed ? 1U : 0U},
                                       {is_compressed ? AsLz4(message) : message});
    seeds.push_back(Input::Of({}, {column, rest}));
  }
  return seeds;
}

const Target kTarget("binlog", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
