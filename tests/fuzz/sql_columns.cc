#include "sql_columns.h"

#include <absl/strings/escaping.h>
#include <arrow/record_batch.h>

#include "core/bytes.h"
#include "support/codec_fixtures.h"

namespace tailrace::fuzz {
namespace {

using postgres::Format;
using postgres::PgType;
using enum postgres::Scalar;

const std::vector<PgType> kTypes{
    {"bool", kBool},
    {"int2", kInt2},
    {"int4", kInt4},
    {"int8", kInt8},
    {"oid", kOid},
    {"numeric", kNumeric},
    {"float4", kFloat4},
    {"float8", kFloat8},
    {"text", kText},
    {"jsonb", kJsonb},
    {"uuid", kUuid},
    {"bytea", kBytea},
    {"date", kDate},
    {"time", kTime},
    {"timestamp", kTimestamp},
    {"timestamptz", kTimestampTz},
    {"numeric(12,2)", kNumeric, (12 << 16) + 2 + 4},
    {"char(5)", kTextLike, 5 + 4},
    {"timestamptz(3)", kTimestampTz, 3},
    {"time(0)", kTime, 0},
    {"time with time zone"},
    {"mood", postgres::Scalar::kEnum},
};

const std::vector<test::ValueFixture>& Fixtures() {
  static const std::vector<test::ValueFixture> kFixtures = test::ValueFixtures();
  return kFixtures;
}

}  // namespace

const TimeZone& Zone() {
  static const TimeZone kZone = TimeZone::Named("Europe/Berlin").value();
  return kZone;
}

std::vector<postgres::WireColumn> ColumnsOf(std::string_view piece) {
  std::vector<postgres::WireColumn> columns;
  Input input(piece);
  do {
    PgType source = input.OneOf(kTypes);
    source.dimensions = static_cast<int>(input.Choice(3));
    if (source.dimensions > 0) source.name += "[]";
    const size_t fixture = input.Choice();
    const bool is_declared =
        fixture < Fixtures().size() && CanRead(source, Fixtures()[fixture].declared);
    DataType declared = is_declared ? Fixtures()[fixture].declared : InferType(source);
    const size_t flags = input.Choice();
    if ((flags & 2) != 0) declared = declared.NotNull();
    const bool is_text = (flags & 1) == 0 || NeedsText(source, declared);
    columns.push_back({{std::string(1, static_cast<char>('a' + columns.size())), declared},
                       source,
                       is_text ? Format::kText : Format::kBinary});
  } while (input.has_more() && columns.size() < 4);
  return columns;
}

std::vector<SentValue> SentValues() {
  std::vector<SentValue> values;
  for (size_t i = 0; i < Fixtures().size(); ++i) {
    const test::ValueFixture& fixture = Fixtures()[i];
    if (fixture.expected == test::kRefused) continue;
    const size_t type = std::ranges::find(kTypes, fixture.scalar, &PgType::scalar) - kTypes.begin();
    const size_t dimensions = fixture.declared.id() == DataType::Id::kList ? 1 : 0;
    values.push_back({Input::Of({type, dimensions, i, 0}, {}), Format::kText, fixture.text});
    values.push_back({Input::Of({type, dimensions, i, 1}, {}), Format::kBinary,
                      absl::HexStringToBytes(fixture.hex)});
  }
  return values;
}

Names InferredColumns() {
  Names pieces;
  for (size_t type = 0; type < kTypes.size(); ++type) {
    pieces.push_back(Input::Of({type, 0, 255, 1}, {}));
    if (kTypes[type].scalar != kOther) pieces.push_back(Input::Of({type, 1, 255, 1}, {}));
  }
  return pieces;
}

postgres::Table Follow(const std::vector<postgres::WireColumn>& columns, Input& input,
                       postgres::TableRead& read) {
  postgres::Table table{.members = {{}}, .keys = {{{"a"}, true}}};
  for (const auto& [declared, source, format] : columns) {
    table.columns.push_back({.name = declared.name, .type = source});
    read.request.columns.push_back(declared);
  }
  read.options.stream = {.mode = static_cast<postgres::ChangeLogMode>(input.Choice(3))};
  if (input.Choice(2) == 1) read.request.columns.push_back({"hg_binlog_lsn", DataType::Int64()});
  read.declared_key = {"a"};
  read.context.config.time_zone = Zone();
  return table;
}

std::string AsLz4(const std::string& bytes) {
  std::string block;
  AppendBigEndian(block, static_cast<uint32_t>(bytes.size()));
  const size_t more = bytes.size() - 15;
  return block + '\xF0' + std::string(more / 255, '\xFF') + static_cast<char>(more % 255) + bytes;
}

void RequireValidButForUtf8(const ChangeBatch& changes) {
  const arrow::Status status = changes.rows()->ValidateFull();
  if (status.message().find("UTF8") == std::string::npos) RequireValid(changes);
}

}  // namespace tailrace::fuzz
