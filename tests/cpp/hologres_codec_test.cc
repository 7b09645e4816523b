#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/arrow_bridge.h"
#include "hologres/codec/binlog_decoder.h"
#include "hologres/codec/conformer.h"
#include "hologres/codec/copy_decoder.h"
#include "hologres/codec/lz4.h"
#include "support/changes.h"
#include "support/checks.h"
#include "support/damage.h"

namespace tailrace::hologres {
namespace {

using postgres::ChangeLogMode;
using postgres::PgType;
using postgres::Scalar;
using test::Changes;
using test::FromHex;
using testing::ElementsAre;
using testing::IsEmpty;
using enum RowKind;

/// As the catalogue gives it to the decoders.
PgType TypeNamed(const std::string& name) {
  using enum Scalar;
  static const std::map<std::string, Scalar> kScalars{
      {"bool", kBool},           {"int2", kInt2},          {"int4", kInt4},
      {"int8", kInt8},           {"float4", kFloat4},      {"float8", kFloat8},
      {"numeric", kNumeric},     {"date", kDate},          {"time", kTime},
      {"timestamp", kTimestamp}, {"text", kText},          {"varchar", kText},
      {"char", kTextLike},       {"json", kTextLike},      {"jsonb", kJsonb},
      {"bytea", kBytea},         {"roaringbitmap", kBytea}};
  if (name == "timetz") return {"time with time zone"};
  if (name == "timestamptz") return {name, kTimestampTz, 3};
  PgType type{name, kScalars.at(name.substr(0, name.find_first_of("(["))), -1,
              name.ends_with("[]") ? 1 : 0};
  const auto number_after = [&](char mark) { return std::stoi(name.substr(name.find(mark) + 1)); };
  if (Contains(name, '(')) type.modifier = number_after('(') + 4;
  if (Contains(name, ',')) type.modifier = (number_after('(') << 16) + number_after(',') + 4;
  return type;
}

/// The lines of all rows, which must be valid Arrow data.
Names LinesOf(const std::vector<ChangeBatch>& batches) {
  Names lines;
  for (const ChangeBatch& batch : batches) {
    EXPECT_EQ(test::FlawOf(batch), "");
    if (testing::Test::HasFailure()) break;
    for (std::string& line : test::LinesOf(batch)) lines.push_back(std::move(line));
  }
  return lines;
}

/// A read of all columns of a table, in their inferred types, and of some bigint metadata.
class Reading {
 public:
  explicit Reading(const Names& types, ChangeLogMode mode = ChangeLogMode::kAll,
                   const Names& metadata = {}) {
    for (const std::string& type : types) {
      names_.push_back(fmt::format("c{}", names_.size()));
      table_.columns.push_back({.name = names_.back(), .type = TypeNamed(type)});
      read_.request.columns.push_back({names_.back(), InferType(TypeNamed(type))});
    }
    for (const std::string& name : metadata)
      read_.request.columns.push_back({name, DataType::Int64()});
    read_.options.stream = {.mode = mode};
    read_.declared_key = {"c0"};
  }

  Columns columns() const { return {read_, table_}; }

  std::vector<ChangeBatch> Decode(std::string_view payload, ShardProgress& progress) const {
    const Columns all = columns();
    BinlogDecoder decoder("t", all, read_.options.stream->mode, std::nullopt);
    decoder.Decode(BinlogMessage(payload), {all, names_}, progress);
    std::vector<ChangeBatch> batches = decoder.Finish();
    for (ChangeBatch& batch : batches) batch = Conformer(read_, table_, all).Apply(batch, {});
    return batches;
  }

  std::vector<ChangeBatch> Decode(std::string_view payload) const {
    ShardProgress progress;
    return Decode(payload, progress);
  }

 private:
  Read read_;
  Table table_{.members = {{}}, .keys = {{{"c0"}, true}}};
  Names names_;
};

template <typename T>
std::string LittleEndian(std::initializer_list<T> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(T)};
}

std::string Message(const Names& rows) {
  std::string message = std::string(20, '\0') + LittleEndian({static_cast<uint32_t>(rows.size())});
  size_t offset = 8 + (8 * ((rows.size() + 1) / 2));
  for (const std::string& row : rows) {
    message += LittleEndian({static_cast<uint32_t>(offset)});
    offset += row.size();
  }
  return message.append(4 * (rows.size() % 2), '\0') + Join(rows, "");
}

std::string PackLz4(const std::string& bytes) {
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4));
  std::string block((2 * bytes.size()) + 32, '\0');
  block.resize(
      Unwrap(codec->Compress(std::ssize(bytes), reinterpret_cast<const uint8_t*>(bytes.data()),
                             std::ssize(block), reinterpret_cast<uint8_t*>(block.data()))));
  return LittleEndian({SwapBytes(static_cast<uint32_t>(bytes.size()))}) + block;
}

/// An insert at LSN 9, as the vendor's row writer wrote it.
struct GoldenRow {
  std::string name;
  Names types;
  nlohmann::json texts;
  std::string bytes;
};

std::vector<GoldenRow> GoldenRows() {
  std::vector<GoldenRow> rows;
  std::ifstream file("golden_rows.jsonl");
  for (std::string line; std::getline(file, line);) {
    const auto row = nlohmann::json::parse(line);
    rows.push_back({row.at("name"), row.at("types"), row.at("values"),
                    FromHex(row.at("row").get<std::string>())});
  }
  if (rows.empty()) throw std::runtime_error("There are no golden rows. Run this test by ctest.");
  return rows;
}

/// The value that the vendor's writer was given as `text`.
Value Given(PgType type, std::string text) {
  if (std::exchange(type.dimensions, 0) > 0) {
    std::vector<Value> items;
    for (const std::string& item :
         text == "{}" ? Names() : SplitList(text.substr(1, text.size() - 2), ',')) {
      items.push_back(item == "NULL" ? Value() : Given(type, item));
    }
    return items;
  }
  switch (type.scalar) {
    case Scalar::kBool:
      return text == "true";
    case Scalar::kInt2:
    case Scalar::kInt4:
    case Scalar::kInt8:
      return ParseNumber<int64_t>(text).value();
    case Scalar::kFloat4:
      return double{std::stof(text)};
    case Scalar::kFloat8:
      return std::stod(text);
    case Scalar::kNumeric:
      return Decimal{text};
    case Scalar::kBytea:
      return Bytes{FromHex(text.substr(2))};
    case Scalar::kDate:
      return ParseDate(text).value();
    case Scalar::kTime:
      return ParseTime(text).value();
    case Scalar::kTimestamp:
      return ParseTimestamp(text).value();
    case Scalar::kTimestampTz:
      return ParseInstant(text).value();
    case Scalar::kOther:  // A timetz, whose zone loses minutes that are zero.
      return text.ends_with(":00") ? text.substr(0, text.size() - 3) : text;
    default:
      return fmt::format("{:<{}}", text, type.name.starts_with("char") ? type.modifier - 4 : 0);
  }
}

TEST(Binlog, RowsOfTheVendorsWriterDecodeToWhatItWasGiven) {
  for (const GoldenRow& golden : GoldenRows()) {
    const ChangeBatch batch = Reading(golden.types).Decode(Message({golden.bytes})).at(0);
    for (int i = 0; i < std::ssize(golden.types); ++i) {
      const auto& text = golden.texts.at(i);
      const Value given = text.is_null() ? Value() : Given(TypeNamed(golden.types[i]), text);
      EXPECT_EQ(ToString(test::ColumnOf(batch, i).at(0)), ToString(given))
          << golden.name << ", column " << i << ", " << golden.types[i];
    }
  }
}

TEST(Binlog, AMessageLaidOutByHandDecodes) {
  const std::string payload = FromHex(
      "0000000000000000000000000000000300000000010000001000000000000000"
      "00400000000000000900000000000000050000000000000000401e18240a0600"
      "0700000000000000616263000000008310000000400000000000000000000000"
      "6affffffffffffffffffffffffffffff");
  const Reading reading({"int4", "text", "numeric(12,2)", "text"}, ChangeLogMode::kAll,
                        {"hg_binlog_lsn", "hg_binlog_event_type", "hg_binlog_timestamp_us"});
  EXPECT_EQ(BinlogMessage(payload).schema_version(), 3);
  EXPECT_THAT(LinesOf(reading.Decode(payload)),
              ElementsAre("7, 'abc', -1.50, NULL, 9, 5, 1700000000000000"));
}

/// Of a table of two bigint columns.
std::string Row(int64_t lsn, int64_t event, int64_t id = 0, int64_t value = 0) {
  return LittleEndian<int64_t>({0, lsn, event, 1000 + lsn, id, value});
}

std::string Filtered() { return LittleEndian<int64_t>({0x80}); }

Changes Emitted(ChangeLogMode mode, const Names& rows, ShardProgress& progress) {
  Changes changes;
  for (const ChangeBatch& batch : Reading({"int8", "int8"}, mode).Decode(Message(rows), progress)) {
    test::Append(changes, test::ChangesOf(batch));
  }
  return changes;
}

TEST(Binlog, HeartbeatsAndFilteredRowsGiveNoChangeAndLeaveThePosition) {
  ShardProgress progress;
  EXPECT_EQ(
      Emitted(ChangeLogMode::kAll, {Filtered(), Row(4, 5, 1, 1), Filtered(), Row(6, 27)}, progress),
      test::Inserts(1, 1));
  EXPECT_EQ(progress.position.lsn, 4);
  EXPECT_EQ(progress.position.complete_until, 1006);
}

TEST(Binlog, AnUnknownEventAndARecordOutOfOrderAreErrors) {
  for (const std::string& second : {Row(5, 4), Row(4, 5), Row(3, 5)}) {
    ShardProgress progress;
    EXPECT_FAILS(kOther, Emitted(ChangeLogMode::kAll, {Row(4, 5), second}, progress));
  }
}

TEST(Binlog, AnUpsertsPositionStaysBeforeAPairUntilALaterMessageCompletesIt) {
  const std::vector<std::pair<std::string, Changes>> endings{
      {Row(8, 7, 1, 11), {{kUpdateAfter, 1, 11}}},
      {Row(8, 7, 2, 10), {{kDelete, 1, 10}, {kUpdateAfter, 2, 10}}},
      {Row(8, 5, 3, 30), {{kDelete, 1, 10}, {kInsert, 3, 30}}},
  };
  for (const auto& [row, expected] : endings) {
    ShardProgress progress{.position = {.lsn = 2}};
    EXPECT_THAT(Emitted(ChangeLogMode::kUpsert, {Row(5, 3, 1, 10)}, progress), IsEmpty());
    EXPECT_EQ(progress.position.lsn, 2);
    EXPECT_EQ(Emitted(ChangeLogMode::kUpsert, {row}, progress), expected);
    EXPECT_EQ(progress.position.lsn, 8);
  }
}

TEST(Binlog, TheHalvesOfAnUpdateComeTogetherEvenFromTwoMessages) {
  ShardProgress progress;
  EXPECT_THAT(Emitted(ChangeLogMode::kAll, {Row(5, 3, 1, 10)}, progress), IsEmpty());
  EXPECT_EQ(Emitted(ChangeLogMode::kAll, {Row(8, 7, 1, 11), Row(9, 3, 1, 11)}, progress),
            (Changes{{kUpdateBefore, 1, 10}, {kUpdateAfter, 1, 11}}));
  EXPECT_EQ(Emitted(ChangeLogMode::kAll, {}, progress), (Changes{{kUpdateBefore, 1, 11}}));
}

TEST(Binlog, AnUpsertWhoseSecondHalfWasFilteredOutIsADeleteEvenIfAnotherUpdateFollows) {
  ShardProgress progress;
  EXPECT_EQ(Emitted(ChangeLogMode::kUpsert,
                    {Row(1, 3, 1, 10), Filtered(), Row(3, 3, 2, 20), Row(4, 7, 2, 21)}, progress),
            (Changes{{kDelete, 1, 10}, {kUpdateAfter, 2, 21}}));
}

/// The golden row twice, at two positions.
std::string MessageOfTwo(const GoldenRow& golden) {
  std::string second = golden.bytes;
  ++second.at(golden.types.size() <= 53 ? 8 : 16);
  return Message({golden.bytes, second});
}

TEST(Binlog, ATruncatedMessageGivesAnErrorOrAllItsRows) {
  for (const GoldenRow& golden : GoldenRows()) {
    const Reading reading(golden.types);
    const std::string message = MessageOfTwo(golden);
    const Names whole = LinesOf(reading.Decode(message));
    test::Truncate(message, [&](std::string_view bytes) {
      EXPECT_EQ(LinesOf(reading.Decode(bytes)), whole) << golden.name;
    });
  }
}

TEST(Binlog, ACorruptMessageGivesAnErrorOrAValidBatch) {
  for (const GoldenRow& golden : GoldenRows()) {
    const Reading reading(golden.types, ChangeLogMode::kUpsert);
    test::Damage(MessageOfTwo(golden), [&](auto bytes) { LinesOf(reading.Decode(bytes)); }, 1500);
  }
}

TEST(Lz4, ATruncatedBlockIsAnErrorAndACorruptOneIsThatOrOfTheSizeThatItClaims) {
  const std::string message = MessageOfTwo(GoldenRows().at(0));
  const std::string packed = PackLz4(message);
  EXPECT_EQ(UnpackLz4(packed)->ToString(), message);
  test::Truncate(packed, [](auto bytes) { EXPECT_FAILS(kOther, UnpackLz4(bytes)); });
  test::Damage(
      packed,
      [](std::string_view bytes) {
        const int64_t size = UnpackLz4(bytes)->size();
        EXPECT_EQ(size, LoadBigEndian<uint32_t>(bytes.data()));
      },
      5000);
}

Names Feed(CopyDecoder& decoder, std::initializer_list<std::string_view> pieces) {
  std::vector<ChangeBatch> batches;
  for (const std::string_view piece : pieces) {
    decoder.Feed(piece);
    std::ranges::move(decoder.Take(), std::back_inserter(batches));
  }
  return LinesOf(batches);
}

/// Gives the number of cuts that the decoder took for boundaries.
int ExpectAtEveryCut(const std::function<std::unique_ptr<CopyDecoder>()>& make,
                     std::string_view bytes, const Names& expected) {
  int boundaries = 0;
  const auto bytewise = make();
  Names lines;
  for (size_t cut = 0; cut < bytes.size() && !testing::Test::HasFailure(); ++cut) {
    EXPECT_EQ(Feed(*make(), {bytes.substr(0, cut), bytes.substr(cut)}), expected) << "at " << cut;
    std::ranges::move(Feed(*bytewise, {bytes.substr(cut, 1)}), std::back_inserter(lines));
    boundaries += bytewise->is_at_boundary() ? 1 : 0;
  }
  EXPECT_EQ(lines, expected);
  return boundaries;
}

class CsvCopy : public testing::Test {
 protected:
  static constexpr std::string_view kRows =
      "1,plain,{1}\n,,\n3,\"\",{}\n4,\"a,\"\"数\"\"\n\",\"{2,NULL}\"\n";

  static std::unique_ptr<CopyDecoder> Make() {
    return MakeCsvCopyDecoder("t", Reading({"int4", "text", "int8[]"}).columns().stored);
  }
};

TEST_F(CsvCopy, GivesTheSameRowsWhereverItIsCut) {
  const Names rows{"1, 'plain', [1]", "NULL, NULL, NULL", "3, '', []",
                   "4, 'a,\"数\"\n', [2, NULL]"};
  EXPECT_EQ(ExpectAtEveryCut(Make, kRows, rows), std::ssize(rows));
}

TEST_F(CsvCopy, DamageGivesAnErrorOrValidBatches) {
  test::Damage(std::string(kRows), [](auto bytes) { Feed(*Make(), {bytes}); }, 3000);
}

/// The parameters are whether it is compressed, and whether it has Arrow's old framing.
class ArrowCopy : public testing::TestWithParam<std::tuple<bool, bool>> {
 protected:
  /// Two rows of values and one of NULLs, in the types that Hologres sends.
  static std::string Stream() {
    const std::vector<std::pair<std::shared_ptr<arrow::DataType>, const char*>> columns{
        {arrow::uint8(), "[1, 0, null]"},
        {arrow::date64(), "[1500, -1, null]"},
        {arrow::decimal128(12, 2), R"(["-1.50", "0.01", null])"},
        {arrow::utf8(), R"(["数据", "", null])"},
        {arrow::list(arrow::utf8()), R"([["a", null], [], null])"},
    };
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const auto& [type, json] : columns) {
      fields.push_back(arrow::field("c", type));
      arrays.push_back(Unwrap(arrow::json::ArrayFromJSONString(type, json)));
    }
    arrow::ipc::IpcWriteOptions options{.write_legacy_ipc_format = std::get<1>(GetParam())};
    if (options.write_legacy_ipc_format) options.metadata_version = arrow::ipc::MetadataVersion::V4;
    const auto out = Unwrap(arrow::io::BufferOutputStream::Create());
    Check(arrow::ipc::WriteRecordBatchStream(
        {arrow::RecordBatch::Make(arrow::schema(fields), 3, arrays)}, options, out.get()));
    return Unwrap(out->Finish())->ToString();
  }

  static Names Rows() {
    return {"TRUE, 1970-01-01 00:00:01.5 UTC, -1.50, '数据', ['a', NULL]",
            "FALSE, 1969-12-31 23:59:59.999 UTC, 0.01, '', []", "NULL, NULL, NULL, NULL, NULL"};
  }

  static std::string Copy(const Names& streams) {
    std::string bytes = std::string("PGCOPY\n\377\r\n") + std::string(9, '\0');
    for (const std::string& stream : streams) {
      const std::string payload = std::get<0>(GetParam()) ? PackLz4(stream) : stream;
      AppendBigEndian<int16_t>(bytes, 1);
      AppendBigEndian(bytes, static_cast<int32_t>(payload.size()));
      bytes += payload;
    }
    return bytes + "\377\377";
  }

  static std::unique_ptr<CopyDecoder> MakeFor(const Names& types) {
    return MakeArrowCopyDecoder("t", Reading(types).columns().stored, std::get<0>(GetParam()));
  }

  static std::unique_ptr<CopyDecoder> Make() {
    return MakeFor({"bool", "timestamptz", "numeric(12,2)", "text", "text[]"});
  }
};

INSTANTIATE_TEST_SUITE_P(Hologres, ArrowCopy, testing::Combine(testing::Bool(), testing::Bool()));

TEST_P(ArrowCopy, GivesTheSameRowsWhereverItIsCut) {
  Names twice = Rows();
  std::ranges::move(Rows(), std::back_inserter(twice));
  // After the header, each stream and the trailer.
  EXPECT_EQ(ExpectAtEveryCut(Make, Copy({Stream(), Stream()}), twice), 4);
}

TEST_P(ArrowCopy, OtherColumnsThanWereAskedForAreAnError) {
  for (const Names& types : {Names{"bool"}, {"bool", "timestamptz", "int8", "text", "text[]"}}) {
    EXPECT_FAILS(kOther, MakeFor(types)->Feed(Copy({Stream()})));
  }
}

TEST_P(ArrowCopy, ATruncatedPayloadGivesAnErrorOrAllItsRows) {
  test::Truncate(Stream(), [](std::string_view bytes) {
    EXPECT_EQ(Feed(*Make(), {Copy({std::string(bytes)})}), Rows()) << bytes.size() << " bytes";
  });
}

TEST_P(ArrowCopy, CorruptionGivesAnErrorOrValidBatches) {
  test::Damage(Copy({Stream()}), [](auto bytes) { Feed(*Make(), {bytes}); }, 10'000);
}

}  // namespace
}  // namespace tailrace::hologres
