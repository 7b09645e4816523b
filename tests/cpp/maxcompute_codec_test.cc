// Against streams and signatures that PyODPS made.

#include <absl/strings/escaping.h>
#include <arrow/array.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/decimal.h>
#include <fmt/format.h>
#include <openssl/sha.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "maxcompute/catalog.h"
#include "maxcompute/client/signing.h"
#include "maxcompute/codec/body_decoder.h"
#include "maxcompute/codec/bucket_hash.h"
#include "maxcompute/codec/cells.h"
#include "maxcompute/codec/convert.h"
#include "maxcompute/codec/record_encoder.h"
#include "maxcompute/codec/wire.h"
#include "support/checks.h"

namespace tailrace::maxcompute {
namespace {

using Kind = StoredType::Kind;
using nlohmann::json;

std::string Contents(const std::string& name) {
  std::ifstream file(VECTORS + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

json TextOrHex(std::string_view bytes) {
  try {
    return json::parse(json(bytes).dump());
  } catch (const json::type_error&) {
    return {{"hex", absl::BytesToHexString(std::string(bytes))}};
  }
}

/// As the vectors write it.
json CellOf(const arrow::Array& values, int64_t row, const Column& column) {
  if (values.IsNull(row)) return nullptr;
  const StoredType& type = column.type;
  json parts = json::array();
  switch (type.kind) {
    case Kind::kBoolean:
      return std::get<bool>(ValueAt(values, row));
    case Kind::kFloat:
      return fmt::format("0x{:08x}", values.data()->GetValues<uint32_t>(1)[row]);
    case Kind::kDouble:
      return fmt::format("0x{:016x}", values.data()->GetValues<uint64_t>(1)[row]);
    case Kind::kDecimal:
      return Spell(values, row, InferType(column), {});
    case Kind::kString:
    case Kind::kVarchar:
    case Kind::kChar:
    case Kind::kJson:
      return TextOrHex(BytesAt(values, row));
    case Kind::kBinary:
      return {{"hex", absl::BytesToHexString(std::string(BytesAt(values, row)))}};
    case Kind::kStruct:
      for (const Column& field : type.children) {
        const auto& structs = static_cast<const arrow::StructArray&>(values);
        parts.push_back(CellOf(*structs.field(static_cast<int>(parts.size())), row, field));
      }
      return parts;
    case Kind::kArray:
    case Kind::kVector:
    case Kind::kMap: {
      const Column pair{"", {.kind = Kind::kStruct, .children = type.children}};
      const auto items = static_cast<const arrow::ListArray&>(values).value_slice(row);
      for (int64_t i = 0; i < items->length(); ++i) {
        parts.push_back(CellOf(*items, i, type.kind == Kind::kMap ? pair : type.children[0]));
      }
      return parts;
    }
    default:
      return WithNumbers(values, [&](auto at, int scale) -> json {
        if (scale < 9) return static_cast<int64_t>(at(row));
        const Int128 nanos = ((at(row) % kNanosPerSecond) + kNanosPerSecond) % kNanosPerSecond;
        return {static_cast<int64_t>((at(row) - nanos) / kNanosPerSecond),
                static_cast<int64_t>(nanos)};
      });
  }
}

struct Vector {
  explicit Vector(const std::string& name)
      : about(json::parse(Contents(name + ".json"))),
        body(Contents(name + ".bin")),
        columns(ParseColumns(about.at("schema"))),
        encoding(about.at("content_encoding").is_null() ? "" : about.at("content_encoding")) {}

  int64_t row_count() const { return about.at("row_count"); }

  /// Feeds `bytes` in pieces, and passes on the rows as they come.
  static void Feed(BodyDecoder& decoder, std::string_view bytes, size_t piece,
                   const std::function<void(const WireRows&)>& take) {
    ByteBuffer received;
    do {
      received.Append(bytes.substr(0, piece));
      bytes.remove_prefix(std::min(piece, bytes.size()));
      do {
        take(decoder.Decode(received, bytes.empty()));
      } while (decoder.has_backlog() && !decoder.is_finished());
    } while (!bytes.empty());
    EXPECT_TRUE(decoder.is_finished());
  }

  void Decode(BodyDecoder& decoder, std::string_view bytes, size_t piece, json& rows) const {
    Feed(decoder, bytes, piece, [&](const WireRows& some) {
      for (int64_t row = 0; row < some.count; ++row) {
        json& cells = rows.emplace_back(json::array());
        for (const Column& column : columns) {
          cells.push_back(CellOf(*some.columns[cells.size()], row, column));
        }
      }
    });
  }

  std::unique_ptr<BodyDecoder> NewDecoder(std::string_view its_encoding) const {
    return MakeRecordDecoder(MakeRecordWorkspace(columns), its_encoding, row_count());
  }

  json Decode(std::string_view bytes, std::string_view its_encoding,
              size_t piece = SIZE_MAX) const {
    json rows = json::array();
    Decode(*NewDecoder(its_encoding), bytes, piece, rows);
    return rows;
  }

  /// Through the columns' inferred types.
  std::string Encode(Compression compression) const {
    arrow::ArrayVector arrays;
    Feed(*NewDecoder(encoding), body, SIZE_MAX, [&](const WireRows& rows) {
      for (size_t i = 0; i < rows.columns.size(); ++i) {
        const DataType type = InferType(columns[i]);
        const bool is_text = type.id() == DataType::Id::kString;
        arrays.push_back(Convert(rows.columns[i], type, is_text ? DataType::Binary() : type, {}));
        EXPECT_TRUE(arrays.back()->ValidateFull().ok());
      }
    });
    RecordPack pack(compression);
    const Records records(arrays.empty() ? std::vector<Column>() : columns, arrays);
    for (int64_t row = 0; row < row_count(); ++row) pack.Append(records, row);
    return std::string(std::move(pack).Finish().view());
  }

  json about;
  std::string body;
  std::vector<Column> columns;
  std::string encoding;
};

class RecordVector : public testing::TestWithParam<std::string> {};

TEST_P(RecordVector, DecodesToItsRowsInPiecesOfAnySize) {
  const Vector vector(GetParam());
  for (const size_t piece : {1, 7, 100, 100'000}) {
    EXPECT_EQ(vector.Decode(vector.body, vector.encoding, piece), vector.about["rows"]) << piece;
  }
}

/// Damage gives all the rows, or an error after rows that are right. Fewer than all of them have
/// come by then, so that a reader has something left to ask for.
bool GivesNoWrongRows(const Vector& vector, std::string_view damaged, const WireRows& right) {
  const auto options = arrow::EqualOptions::Defaults().nans_equal(true);
  int64_t count = 0;
  bool are_right = true;
  try {
    Vector::Feed(*vector.NewDecoder(vector.encoding), damaged, 1 + (damaged.size() / 3),
                 [&](const WireRows& rows) {
                   for (size_t i = 0; i < rows.columns.size(); ++i) {
                     are_right &= rows.columns[i]->Equals(
                         right.columns[i]->Slice(count, rows.count), options);
                   }
                   count += rows.count;
                 });
    return are_right && count == right.count;
  } catch (const Error&) {
    return are_right && (count == 0 || count < right.count);
  }
}

TEST_P(RecordVector, ACutAnywhereIsNeverTakenForTheEnd) {
  const Vector vector(GetParam());
  for (size_t size = 0; size < vector.body.size(); ++size) {
    const auto decoder = vector.NewDecoder(vector.encoding);
    EXPECT_FAILS(kConnectionFailed,
                 Vector::Feed(*decoder, vector.body.substr(0, size), SIZE_MAX, [](const auto&) {}))
        << size;
  }
}

TEST_P(RecordVector, AFlippedByteAnywhereGivesNoWrongRows) {
  const Vector vector(GetParam());
  std::vector<WireRows> right;
  Vector::Feed(*vector.NewDecoder(vector.encoding), vector.body, SIZE_MAX,
               [&](const WireRows& rows) { right.push_back(rows); });
  ASSERT_EQ(right.size(), 1);
  const bool is_small = vector.body.size() < 1000;
  for (size_t at = 0; at < vector.body.size(); ++at) {
    for (int bit = 0; bit <= 8; ++bit) {
      if (!is_small && std::cmp_not_equal(bit, at % 9)) continue;
      std::string damaged = vector.body;
      damaged[at] = static_cast<char>(damaged[at] ^ (bit < 8 ? 1 << bit : 0xFF));
      ASSERT_TRUE(GivesNoWrongRows(vector, damaged, right[0])) << "byte " << at << ", bit " << bit;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(MaxCompute, RecordVector,
                         testing::Values("01_scalars", "02_temporal_decimal", "03_nested",
                                         "04_text_json", "05_empty", "06_zlib", "07_snappy",
                                         "08_zstd", "09_lz4", "10_metrics_trailer"),
                         [](const auto& info) { return info.param; });

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
         reinterpret_cast<uint8_t*>(digest.data()));
  return absl::BytesToHexString(digest);
}

TEST(RecordEncoder, WritesTheBytesThatPyOdpsWrites) {
  for (const char* name : {"01_scalars", "03_nested", "04_text_json", "05_empty", "06_zlib"}) {
    const Vector vector(name);
    EXPECT_EQ(Sha256(vector.Encode(Compression::kRaw)), TextOf(vector.about["short_crc_sha256"]))
        << name;
    for (const Compression compression : {Compression::kZlib, Compression::kSnappy}) {
      EXPECT_EQ(vector.Decode(vector.Encode(compression), EncodingOf(compression)),
                vector.about["rows"]);
    }
  }
}

TEST(RecordDecoder, ARecordThatWentMissingIsNoticedAtTheTrailer) {
  const Vector vector("10_metrics_trailer");
  constexpr size_t kFirstRecord = 14;
  const std::string shorter = vector.body.substr(kFirstRecord);
  EXPECT_FAILS(kConnectionFailed, vector.Decode(shorter, ""));
  EXPECT_FAILS(kContinuity, vector.Decode(shorter, "", 1));
}

/// The vector is the Tunnel's form: messages with no schema, in chunks with a checksum each.
std::string AsStorageStream(const Vector& vector) {
  Schema schema;
  for (const Column& column : vector.columns) schema.push_back({column.name, InferType(column)});
  std::string stream = Unwrap(arrow::ipc::SerializeSchema(*ToArrow(schema)))->ToString();
  const auto chunk = LoadBigEndian<uint32_t>(vector.body.data());
  for (size_t at = 4; at < vector.body.size(); at += chunk + 4) {
    stream += vector.body.substr(at, std::min<size_t>(chunk, vector.body.size() - at - 4));
  }
  return stream;
}

TEST(ArrowDecoder, DecodesFromAnyRowInPiecesOfAnySize) {
  const Vector vector("11_arrow");
  const json& all = vector.about["rows"];
  for (const auto& [skipped, piece] : {std::pair(0, 100'000), {3, 1}, {30, 50}}) {
    json rows = json::array();
    vector.Decode(*MakeArrowDecoder(vector.columns, skipped), AsStorageStream(vector), piece, rows);
    EXPECT_EQ(rows, json(std::vector(all.begin() + skipped, all.end())));
  }
}

TEST(ArrowDecoder, RefusesACutWithinAMessageAndSurvivesDamage) {
  const Vector vector("11_arrow");
  const std::string stream = AsStorageStream(vector);
  const auto is_accepted = [&](std::string_view bytes) {
    try {
      Vector::Feed(*MakeArrowDecoder(vector.columns, 0), bytes, SIZE_MAX,
                   [&](const WireRows& rows) {
                     for (size_t i = 0; i < rows.columns.size(); ++i) {
                       Convert(rows.columns[i], InferType(vector.columns[i]),
                               InferType(vector.columns[i]), {});
                     }
                   });
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  };
  int accepted_cuts = 0;
  for (size_t at = 0; at < stream.size(); ++at) {
    accepted_cuts += is_accepted(stream.substr(0, at)) ? 1 : 0;
    std::string damaged = stream;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << (at % 8)));
    is_accepted(damaged);
  }
  EXPECT_EQ(accepted_cuts, 2);  // Behind the schema, and between the two batches.
}

TEST(Signing, MatchesEveryVector) {
  const json cases = json::parse(Contents("signing.json"))["cases"];
  ASSERT_EQ(cases.size(), 20);
  for (const json& one : cases) {
    Request request{{.method = one["method"], .path = one["path"], .headers = one["headers"]}};
    for (const json& pair : one["query"]) request.query[pair[0]] = pair[1].is_null() ? "" : pair[1];
    absl::Time day;
    ASSERT_TRUE(absl::ParseTime("%E4Y%m%d", one["utc_date"].get<std::string>(), &day, nullptr));
    const std::string region = one["region"].is_null() ? "" : one["region"];
    EXPECT_EQ(StringToSign(request), TextOf(one["string_to_sign"]));
    EXPECT_EQ(Authorize(request, TextOf(one["access_id"]), TextOf(one["access_key"]), region, day),
              TextOf(one["authorization"]));
  }
}

TEST(Crc32c, WordsAndTailsAgreeWithTheLibrary) {
  EXPECT_EQ(Crc32c::Of("123456789"), 0xE3069283);
  std::string bytes(400, '\0');
  std::ranges::generate(bytes, [n = 0]() mutable { return static_cast<char>(n += 37); });
  for (size_t size = 0; size < 300; ++size) {
    Crc32c crc;
    crc.Add(Load<uint32_t>(bytes.data()));
    crc.AddPadded({bytes.data() + 4, size});
    EXPECT_EQ(crc.value(), Crc32c::Of({bytes.data(), size + 4})) << size;
  }
}

TEST(Varint, EveryLengthIsWrittenAsProtobufDoesAndReadBack) {
  for (int bits = 0; bits < 64; ++bits) {
    for (const uint64_t value : {uint64_t{1} << bits, ~uint64_t{0} >> bits, uint64_t{0}}) {
      std::string expected;
      for (uint64_t rest = value; expected.empty() || rest > 0; rest >>= 7) {
        expected += static_cast<char>((rest & 0x7F) | (rest > 0x7F ? 0x80 : 0));
      }
      std::string bytes(16, '\xFF');
      char* const end = WriteVarint(value, bytes.data());
      EXPECT_EQ(std::string(bytes.data(), end), expected);
      const char* at = bytes.data();
      EXPECT_EQ(ReadVarint(at), value);
      EXPECT_EQ(at, end);
    }
  }
}

TEST(DecimalText, AgreesWithArrow) {
  std::mt19937_64 random(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  for (int i = 0; i < 5000; ++i) {
    const int scale = static_cast<int>(random() % 39);
    const Int128 size =
        ((Int128{random() >> 1} << 64) | random()) % kPowersOfTen[static_cast<int>(random() % 39)];
    const Int128 value = i % 2 == 0 ? size : -size;
    const std::string theirs =
        arrow::Decimal128(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value))
            .ToString(scale);
    std::string ours(kMaxDecimalText, '\0');
    ours.resize(WriteDecimal(value, scale, ours.data()) - ours.data());
    ASSERT_EQ(PlainDecimal(theirs, scale), ours);
    ASSERT_TRUE(ParseDecimal(theirs, scale) == value && ParseDecimal(ours, scale) == value) << ours;
  }
}

TEST(DecimalText, SpellsEvenTheLeastNumberThatADamagedStreamCanHold) {
  std::string text(kMaxDecimalText, '\0');
  text.resize(WriteDecimal(Int128{1} << 127, 2, text.data()) - text.data());
  EXPECT_EQ(text, "-1701411834604692317316873037158841057.28");
}

TEST(DecimalText, NeverRoundsOrOverflows) {
  EXPECT_TRUE(ParseDecimal("1.500", 1) == 15 && ParseDecimal("+1E+3", 0) == 1000);
  for (const char* text : {"", "-", ".", "1.25", "1e", "1e99", "1e-9", "--1", "1.2.3", "NaN", "1 ",
                           "99999999999999999999999999999999999999"}) {
    EXPECT_FALSE(ParseDecimal(text, 1)) << text;
  }
}

TEST(BucketHash, GivesTheVendorsValues) {
  const auto hash = [](const Value& value, const char* type) {
    const Column column{"key", StoredType::Parse(type)};
    const auto array = Unwrap(arrow::MakeArrayFromScalar(*ToScalar(value, InferType(column)), 1));
    return HashKeys({column}, {array}, {0}, "default")[0];
  };
  const auto mixed = [](int32_t sum) { return static_cast<uint32_t>(sum ^ (sum >> 8)); };
  EXPECT_EQ(hash(int64_t{-1}, "int"), mixed(357'653'185));
  EXPECT_EQ(hash(INT64_MAX, "bigint"), mixed(-1'977'349'188));
  EXPECT_EQ(hash("杭州", "string"), mixed(-1'882'433'252));
  EXPECT_EQ(hash(false, "boolean"), mixed(-978'963'218));
}

}  // namespace
}  // namespace tailrace::maxcompute
