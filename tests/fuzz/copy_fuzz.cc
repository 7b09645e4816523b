// The output of COPY: PostgreSQL's binary format, and Hologres's CSV and Arrow.

#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <sys/mman.h>
#include <unistd.h>

#include "connector/source.h"
#include "core/arrow_bridge.h"
#include "hologres/codec/copy_decoder.h"
#include "postgres/codec/copy.h"
#include "postgres/codec/spelling.h"
#include "sql_columns.h"

namespace tailrace::fuzz {
namespace {

using postgres::Format;
using postgres::RowDecoder;
using postgres::WireColumn;

enum Transport : uint8_t { kBinary, kBinaryWithDeadLetters, kCsv, kArrow, kArrowLz4, kTransports };

/// What is spelled as the server would is read back the same.
void RequireRoundTrip(const arrow::Array& values, WireColumn column) {
  const DataType& type = column.declared.type;
  if (type != InferType(column.source)) return;
  // Binary format can carry later dates than the server has, and than text format takes.
  if (column.source.scalar == postgres::Scalar::kDate && column.format == Format::kBinary) return;
  column.format = Format::kText;
  RowDecoder decoder("t", {column}, Zone(), std::nullopt);
  for (int64_t row = 0; row < values.length(); ++row) {
    const std::string text = values.IsNull(row) ? "" : postgres::Spell(ValueAt(values, row), type);
    decoder.StageRow()[0] = values.IsNull(row) ? postgres::Cell() : postgres::Cell::Of(text);
    decoder.Flush();
  }
  RequireEqual(values, *decoder.Finish().at(0).rows()->column(0));
}

/// Their file is in memory. It is cut to one byte, since an empty one has its folder synced.
BadRows PassedOver() {
  static const int kFile = memfd_create("dead letters", 0);
  Require(ftruncate(kFile, 1) == 0, "no file for dead letters");
  const auto file = std::make_shared<DeadLetters>("/proc/self/fd/" + std::to_string(kFile), "job");
  return BadRows({.dead_letters = file});
}

void DecodeBinary(const std::vector<WireColumn>& columns, BadRows bad_rows, Input& input) {
  RowDecoder decoder("t", columns, Zone(), 3);
  decoder.TreatMisfitsAs(std::move(bad_rows));
  while (input.has_more()) {
    const std::string_view row = postgres::CopyRowIn(input.Piece());
    if (!row.empty()) StageCopyRow(row, decoder);
    if (!decoder.is_full() && input.has_more()) continue;
    for (const ChangeBatch& batch : decoder.Finish()) {
      RequireValidButForUtf8(batch);
      if (batch.num_rows() == 0 || !batch.rows()->ValidateFull().ok()) continue;
      Surely([&] { RequireRoundTrip(*batch.rows()->column(0), columns[0]); });
    }
  }
}

void Run(Input& input) {
  const size_t transport = input.Choice(kTransports);
  std::vector<WireColumn> columns = ColumnsOf(input.Piece());
  if (transport <= kBinaryWithDeadLetters) {
    DecodeBinary(columns, transport == kBinary ? BadRows() : PassedOver(), input);
    return;
  }
  for (WireColumn& column : columns) column.declared.type = InferType(column.source);
  const auto decoder = transport == kCsv
                           ? hologres::MakeCsvCopyDecoder("t", columns)
                           : hologres::MakeArrowCopyDecoder("t", columns, transport == kArrowLz4);
  while (input.has_more()) {
    decoder->Feed(input.Piece());
    for (const ChangeBatch& batch : decoder->Take()) RequireValid(batch);
  }
}

std::string RowOf(const Names& values) {
  std::string row;
  AppendBigEndian(row, static_cast<uint16_t>(values.size()));
  for (const std::string& value : values) AppendSized(row, value);
  return row;
}

std::string ArrowStreamOf(const ChangeBatch& batch) {
  const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(arrow::ipc::WriteRecordBatchStream({batch.rows()}, {}, out.get()));
  return Unwrap(out->Finish())->ToString();
}

Names Seeds() {
  const std::string header = std::string(postgres::kCopySignature) + std::string(8, '\0');
  const std::string null_row("\0\1\377\377\377\377", 6);
  const std::string trailer = "\377\377";
  Names seeds;
  for (const auto& [column, format, bytes] : SentValues()) {
    seeds.push_back(Input::Of({kBinary}, {column, header + RowOf({bytes}), null_row, trailer}));
    seeds.push_back(Input::Of({kBinaryWithDeadLetters}, {column + column, RowOf({bytes, bytes})}));
    if (format != Format::kText) continue;
    const std::string field = '"' + ReplaceAll(bytes, "\"", "\"\"") + '"';
    WireColumn inferred = ColumnsOf(column)[0];
    inferred.declared.type = InferType(inferred.source);
    const auto decoder = hologres::MakeCsvCopyDecoder("t", {inferred});
    decoder->Feed(field + "\n\n");
    try {
      const std::string stream = ArrowStreamOf(decoder->Take().at(0));
      seeds.push_back(Input::Of({kCsv}, {column + column, field + ",\n,", field + '\n'}));
      seeds.push_back(Input::Of({kArrow}, {column, header + RowOf({stream}), trailer}));
      seeds.push_back(Input::Of({kArrowLz4}, {column, header, RowOf({AsLz4(stream)})}));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fits only its declared type.
    }
  }
  return seeds;
}

const Target kTarget("copy", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
