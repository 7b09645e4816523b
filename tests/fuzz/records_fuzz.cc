// MaxCompute's record stream, and the Arrow stream of its Storage API, into declared columns.

#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/arrays.h"
#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "maxcompute/codec/body_decoder.h"
#include "maxcompute/codec/convert.h"
#include "maxcompute/codec/record_encoder.h"
#include "record_sealer.h"
#include "sql_columns.h"

namespace tailrace::fuzz {
namespace {

using maxcompute::BodyDecoder;
using maxcompute::Column;
using maxcompute::Compression;
using maxcompute::WireRows;
using Columns = std::vector<Column>;

enum Form : uint8_t { kRecords, kSealedRecords, kArrow, kForms };

const std::vector<DataType> kDeclarations{
    DataType::String(),           DataType::Int8(),
    DataType::Int64().NotNull(),  DataType::Decimal(5, 2),
    DataType::Decimal(38, 38),    DataType::Float32(),
    DataType::Float64(),          DataType::Timestamp(0),
    DataType::TimestampLtz(7),    DataType::FixedSizeString(3),
    DataType::FixedSizeBinary(2), DataType::List(DataType::String().NotNull()),
};

/// From the spelling of a struct.
Columns ColumnsOfStruct(std::string_view text) {
  const Column row{"row", maxcompute::StoredType::Parse(text)};
  if (InferType(row).id() != DataType::Id::kStruct) FailMalformed("no struct");
  return row.type.children;
}

void Decode(BodyDecoder& decoder, std::string_view body, size_t step,
            const std::function<void(const WireRows&)>& take) {
  ByteBuffer received;
  do {
    received.Append(body.substr(0, step));
    body.remove_prefix(std::min(step, body.size()));
    do {
      if (const WireRows rows = decoder.Decode(received, body.empty()); rows.count > 0) take(rows);
    } while (decoder.has_backlog() && !decoder.is_finished());
  } while (!body.empty());
  Require(decoder.is_finished(), "a body ended with neither an error nor its trailer");
}

std::unique_ptr<BodyDecoder> RecordDecoder(const Columns& columns) {
  return MakeRecordDecoder(MakeRecordWorkspace(columns), "", INT32_MAX);
}

/// Null if a value does not fit.
ArrayPtr As(const DataType& declared, const ArrayPtr& values, const Column& column) {
  const DataType inferred = InferType(column);
  if (!maxcompute::CanConvert(inferred, declared)) return nullptr;
  try {
    const ArrayPtr converted = maxcompute::Convert(values, inferred, declared, Zone());
    RequireValid(*converted);
    Require(converted->type()->Equals(ToArrow(declared)), "not the declared type");
    return converted;
  } catch (const maxcompute::Misfit&) {
    return nullptr;
  }
}

void RequireRoundTrip(const ArrayPtr& values, const Column& column) {
  const maxcompute::Records records({column}, {values});
  maxcompute::RecordPack pack(Compression::kRaw);
  for (int64_t row = 0; row < values->length(); ++row) pack.Append(records, row);
  int64_t count = 0;
  Decode(*RecordDecoder({column}), std::move(pack).Finish().view(), SIZE_MAX,
         [&](const WireRows& rows) {
           const ArrayPtr again = As(InferType(column), rows.columns[0], column);
           Require(again != nullptr, "what was written does not fit its column");
           RequireEqual(*values->Slice(count, rows.count), *again);
           count += rows.count;
         });
  Require(count == values->length(), "rows were lost");
}

void Run(Input& input) {
  const size_t form = input.Choice(kForms);
  const size_t step = input.Choice() * 16;
  const DataType& declared = input.OneOf(kDeclarations);
  const Columns columns = ColumnsOfStruct(input.Piece());
  const std::string_view body = input.Piece();

  const auto decoder = form == kArrow ? MakeArrowDecoder(columns, 1) : RecordDecoder(columns);
  Decode(*decoder, form == kSealedRecords ? SealRecords(body, columns) : body,
         step == 0 ? SIZE_MAX : step, [&](const WireRows& rows) {
           for (size_t i = 0; i < columns.size(); ++i) {
             RequireValid(*rows.columns[i]);
             As(declared, rows.columns[i], columns[i]);
             if (const ArrayPtr values = As(InferType(columns[i]), rows.columns[i], columns[i])) {
               Surely([&] { RequireRoundTrip(values, columns[i]); });
             }
           }
         });
}

/// Each column of a vector by itself, in each form.
void AddSeeds(const std::string& vector, Names& seeds) {
  const auto about = nlohmann::json::parse(Vector(vector + ".json"));
  Columns columns;
  for (const auto& column : about.at("schema")) {
    columns.push_back({"c", maxcompute::StoredType::Parse(column.at("type").get<std::string>())});
  }
  const auto add = [&](const WireRows& rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const ArrayPtr values = As(InferType(columns[i]), rows.columns[i], columns[i]);
      if (!values) continue;
      const std::string row_type = "struct<c:" + columns[i].type.text + '>';
      const maxcompute::Records records({columns[i]}, {values});
      maxcompute::RecordPack pack(Compression::kRaw);
      for (int64_t row = 0; row < rows.count; ++row) pack.Append(records, row);
      const std::string body(std::move(pack).Finish().view());
      seeds.push_back(Input::Of({kSealedRecords, 0, i}, {row_type, body}));

      const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
      const auto batch = arrow::RecordBatch::Make(
          arrow::schema({arrow::field("c", values->type())}), rows.count, {values});
      Check(arrow::ipc::WriteRecordBatchStream({batch}, {}, out.get()));
      seeds.push_back(Input::Of({kArrow, 0, i}, {row_type, Unwrap(out->Finish())->ToString()}));
    }
  };
  const std::string body = Vector(vector + ".bin");
  Decode(*RecordDecoder(columns), body, SIZE_MAX, add);

  Names fields;
  for (const Column& column : columns) {
    fields.push_back(fmt::format("c{}:{}", fields.size(), column.type.text));
  }
  for (const size_t form : {kRecords, kSealedRecords}) {
    seeds.push_back(Input::Of({form, 1, 0}, {"struct<" + Join(fields, ",") + '>', body}));
  }
}

Names Seeds() {
  Names seeds;
  for (const char* name :
       {"01_scalars", "02_temporal_decimal", "03_nested", "10_metrics_trailer"}) {
    AddSeeds(std::string("maxcompute/") + name, seeds);
  }
  return seeds;
}

const Target kTarget("records", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
