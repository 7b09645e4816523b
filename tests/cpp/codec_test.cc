#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <array>

#include "core/overloaded.h"
#include "postgres/codec/copy.h"
#include "postgres/codec/pgoutput.h"
#include "postgres/codec/spelling.h"
#include "postgres/codec/temporal.h"
#include "postgres/stream/change_decoder.h"
#include "support/changes.h"
#include "support/checks.h"
#include "support/codec_fixtures.h"
#include "support/damage.h"

namespace tailrace::postgres {
namespace {

using test::Damage;
using test::FromHex;
using test::ValueFixture;
using testing::ElementsAre;
using testing::IsEmpty;

/// The lines of all rows, which must be valid Arrow data.
Names Finish(RowDecoder& decoder) {
  Names lines;
  for (const ChangeBatch& batch : decoder.Finish()) {
    // Checking UTF-8 is left to the server.
    EXPECT_THAT(test::FlawOf(batch), testing::AnyOf("", testing::HasSubstr("UTF8")));
    for (std::string& line : test::LinesOf(batch)) lines.push_back(std::move(line));
  }
  return lines;
}

Names Decode(const ValueFixture& fixture, Format format, const std::vector<Cell>& cells) {
  static const TimeZone kZone = TimeZone::Named("Europe/Berlin").value();
  const PgType source{"a type", fixture.scalar, -1,
                      fixture.declared.id() == DataType::Id::kList ? 1 : 0};
  RowDecoder decoder("t", {{{"c", fixture.declared}, source, format}}, kZone, std::nullopt);
  for (const Cell& cell : cells) {
    decoder.StageRow()[0] = cell;
    decoder.Flush();
  }
  return Finish(decoder);
}

/// Calls `check` with each fixture in each format.
void ForEachValue(const std::function<void(const ValueFixture&, Format, std::string)>& check) {
  for (const ValueFixture& fixture : test::ValueFixtures()) {
    SCOPED_TRACE(fixture.sql + " as " + fixture.declared.ToString());
    check(fixture, Format::kBinary, FromHex(fixture.hex));
    SCOPED_TRACE("in text format");
    check(fixture, Format::kText, fixture.text);
  }
}

TEST(Values, BothFormatsGiveTheExactValueOrADataError) {
  ForEachValue([](const ValueFixture& fixture, Format format, const std::string& bytes) {
    const std::vector<Cell> cells{Cell::Of(bytes), {}, Cell::Of(bytes)};
    if (fixture.expected == test::kRefused) {
      EXPECT_FAILS(kData, Decode(fixture, format, cells));
    } else {
      EXPECT_THAT(Decode(fixture, format, cells),
                  ElementsAre(fixture.expected, "NULL", fixture.expected));
    }
  });
}

TEST(Values, DamagedBytesGiveAnErrorOrAValidBatch) {
  ForEachValue([](const ValueFixture& fixture, Format format, const std::string& bytes) {
    Damage(bytes, [&](std::string_view damaged) { Decode(fixture, format, {Cell::Of(damaged)}); });
  });
}

TEST(Values, ARaggedOrUnfinishedArrayIsRefused) {
  for (const char* text : {"{{1},{2,3}}", "{{1},2}", "{1", "{1}}", R"({"1})", "{{{{{{{1}}}}}}}"}) {
    EXPECT_FAILS(kOther, ArrayElements().AppendText(text, ',')) << text;
  }
}

TEST(Values, ADateThatDoesNotExistIsNotTakenForAnother) {
  for (const char* text : {"2026-02-30", "2026-13-01", "2026-01-00", "5874897-01-999999"}) {
    EXPECT_FAILS(kOther, DateFromText(text)) << text;
  }
  EXPECT_FAILS(kOther, TimestampFromText("2026-02-30 00:00:00"));
  EXPECT_FAILS(kOther, TimestampFromText("300000-01-01 00:00:00 BC"));
}

TEST(Values, TheEarliestTimestampIsSpelledAndReadBack) {
  const std::string text = postgres::Spell(Timestamp{INT64_MIN}, DataType::Timestamp());
  EXPECT_EQ(text, "290309-12-21 19:59:05.224192 BC");
  EXPECT_EQ(TimestampFromText(text), INT64_MIN);
}

TEST(Values, ANumericsModifierGivesTheNarrowestTypeThatHoldsItAll) {
  const auto infer = [](int precision, int scale) {
    return InferType(
        {"numeric", Scalar::kNumeric, (precision * 0x10000) + ((scale + 0x800) % 0x800) + 4});
  };
  EXPECT_EQ(infer(38, 2), DataType::Decimal(38, 2));
  EXPECT_EQ(infer(2, -3), DataType::Decimal(5, 0));
  EXPECT_EQ(infer(2, 5), DataType::Decimal(5, 5));
  EXPECT_EQ(infer(39, 0), DataType::String());
}

// COPY (VALUES (1, 'a', ARRAY[1.5]), (2, NULL, NULL)) TO STDOUT (FORMAT binary)
constexpr std::array<std::string_view, 3> kCopyMessages{
    "5047434f50590aff0d0a000000000000000000000300000004000000010000000161000000240000000100000000"
    "000006a400000001000000010000000c000200000000000100011388",
    "00030000000400000002ffffffffffffffff",
    "ffff",
};

RowDecoder CopyDecoder(std::optional<int64_t> batch_rows = std::nullopt) {
  return {"t",
          {{{"n", DataType::Int32().NotNull()}, {"integer", Scalar::kInt4}, Format::kBinary},
           {{"s", DataType::String()}, {"text", Scalar::kText}, Format::kBinary},
           {{"a", DataType::List(DataType::Decimal(2, 1))},
            {"numeric[]", Scalar::kNumeric, -1, 1},
            Format::kBinary}},
          TimeZone(),
          batch_rows};
}

void Copy(std::string_view message, RowDecoder& decoder) {
  if (const std::string_view row = CopyRowIn(message); !row.empty()) StageCopyRow(row, decoder);
  decoder.Flush();
}

TEST(Copy, MessagesBecomeRowsAndEachBatchStartsAfresh) {
  RowDecoder decoder = CopyDecoder();
  for (int batch = 0; batch < 2; ++batch) {
    for (const std::string_view hex : kCopyMessages) Copy(FromHex(hex), decoder);
    EXPECT_THAT(Finish(decoder), ElementsAre("1, 'a', [1.5]", "2, NULL, NULL"));
  }
  Copy(FromHex(kCopyMessages[0]).substr(0, 19) + "\xff\xff", decoder);  // An empty table.
  EXPECT_THAT(decoder.Finish(), IsEmpty());
}

TEST(Copy, ARowOfAnotherShapeIsRefused) {
  const auto copy = [](std::string_view hex) {
    RowDecoder decoder = CopyDecoder();
    Copy(FromHex(hex), decoder);
  };
  EXPECT_FAILS(kOther, copy("00020000000400000002ffffffffffffffff"));
  EXPECT_FAILS(kOther, copy("00030000000400000002ffffffffffffffff00"));
  EXPECT_FAILS(kOther, copy("0003000000020002ffffffffffffffff"));
  EXPECT_FAILS(kData, copy("0003ffffffffffffffffffffffff"));
}

TEST(Copy, NoBatchExceedsTheCapEvenIfAMessageAddsTwoRows) {
  RowDecoder decoder = CopyDecoder(1);
  Copy(FromHex(kCopyMessages[0]), decoder);
  EXPECT_TRUE(decoder.is_full());
  Copy(FromHex(kCopyMessages[1]), decoder);
  const auto batches = decoder.Finish({RowKind::kUpdateBefore, RowKind::kUpdateAfter});
  ASSERT_EQ(batches.size(), 2);
  EXPECT_THAT(batches[0].kinds(), ElementsAre(RowKind::kUpdateBefore));
  EXPECT_THAT(batches[1].kinds(), ElementsAre(RowKind::kUpdateAfter));
  EXPECT_THAT(test::LinesOf(batches[1]), ElementsAre("2, NULL, NULL"));
}

// Back-pressure goes by this count, also after a projection has dropped the wide columns.
TEST(Copy, AColumnOfABatchCountsAllTheBuffersThatItKeepsAlive) {
  const int64_t before = test::ArrowBytesInUse();
  const ChangeBatch narrow = [] {
    RowDecoder decoder = CopyDecoder();
    Copy(FromHex("0003000000040000000100010000") + std::string(0x10000, 'x') + FromHex("ffffffff"),
         decoder);
    return test::FirstColumnOf(decoder.Finish().at(0));
  }();
  EXPECT_GE(narrow.ByteSize(), test::ArrowBytesInUse() - before);
}

TEST(Copy, DamagedMessagesGiveAnErrorOrAValidBatch) {
  for (const std::string_view hex : kCopyMessages) {
    Damage(FromHex(hex), [](std::string_view damaged) {
      RowDecoder decoder = CopyDecoder();
      Copy(damaged, decoder);
      Finish(decoder);
    });
  }
}

struct MessageFixture {
  std::string_view hex;
  std::string_view meaning;
};

// From pg_logical_slot_peek_binary_changes, for t (id int2 PRIMARY KEY, v text) whose row 1 has a
// value that is stored out of line. "?" is a value that was not sent.
constexpr auto kMessages = std::to_array<MessageFixture>({
    // BEGIN
    {"42000000000152cdc8000307132f54b68f000002d9", "begin 729 at 0/152CDC8, 1798888709985935"},
    {"52000040007075626c69630074006400020169640000000015ffffffff00760000000019ffffffff",
     "16384 is public.t key id:21 v:25"},
    // INSERT INTO t VALUES (2, NULL)
    {"49000040004e00027400000001326e", "I 16384 old () new (2, NULL)"},
    // UPDATE t SET id = 3 WHERE id = 1
    {"55000040004b00027400000001316e4e000274000000013375", "U 16384 old (1, ?) new (3, ?)"},
    // UPDATE t SET v = 'a' WHERE id = 2
    {"55000040004e0002740000000132740000000161", "U 16384 old () new (2, a)"},
    // DELETE FROM t WHERE id = 3
    {"44000040004b00027400000001336e", "D 16384 old (3, ?) new ()"},
    // ALTER TABLE t REPLICA IDENTITY FULL
    {"52000040007075626c69630074006600020169640000000015ffffffff01760000000019ffffffff",
     "16384 is public.t key id:21 key v:25"},
    // UPDATE t SET v = NULL
    {"55000040004f00027400000001327400000001614e00027400000001326e",
     "U 16384 whole (2, a) new (2, NULL)"},
    // DELETE FROM t
    {"44000040004f00027400000001326e", "D 16384 whole (2, NULL) new ()"},
    // TRUNCATE t
    {"54000000010000004000", "truncate 16384"},
    // COMMIT
    {"4300000000000152cdc8000000000152cf68000307132f54b68f", "commit up to 0/152CF68"},
});

/// As a replication connection wraps it: two positions and a time come first.
std::string Enveloped(std::string_view hex) { return "w" + std::string(24, '\0') + FromHex(hex); }

std::string Spell(std::span<const Cell> row) {
  Names values;
  for (const Cell& cell : row) {
    const char* const missing = cell.size == Cell::kNull ? "NULL" : "?";
    values.emplace_back(cell.has_value() ? cell.bytes() : missing);
  }
  return Join(values);
}

std::string Spell(const pgoutput::Message& message) {
  return std::visit<std::string>(
      Overloaded{
          [](pgoutput::Other) { return "other"; },
          [](pgoutput::KeepAlive alive) {
            return fmt::format("sent {}, reply {}", FormatLsn(alive.sent), alive.wants_reply);
          },
          [](pgoutput::Begin begin) {
            return fmt::format("begin {} at {}, {}", begin.xid, FormatLsn(begin.commit_lsn),
                               begin.commit_time);
          },
          [](pgoutput::Commit commit) { return "commit up to " + FormatLsn(commit.end_lsn); },
          [](const pgoutput::Relation& table) {
            std::string text = fmt::format("{} is {}.{}", table.oid, table.schema, table.name);
            for (const auto& [name, type, in_identity] : table.columns) {
              text += fmt::format(" {}{}:{}", in_identity ? "key " : "", name, type);
            }
            return text;
          },
          [](const pgoutput::Change& change) {
            return fmt::format("{} {} {} ({}) new ({})", static_cast<char>(change.kind),
                               change.relation, change.old_row_is_whole ? "whole" : "old",
                               Spell(change.old_row), Spell(change.new_row));
          },
          [](const pgoutput::Truncate& truncate) {
            std::string text = "truncate";
            for (const Oid table : truncate.relations) text += fmt::format(" {}", table);
            return text;
          },
      },
      message);
}

TEST(Pgoutput, EachMessageOfATransactionIsUnderstood) {
  pgoutput::Parser parser;
  for (const auto& [hex, meaning] : kMessages) {
    EXPECT_EQ(Spell(parser.Parse(Enveloped(hex))), meaning);
  }
}

TEST(Pgoutput, AKeepAliveGivesItsPositionAndTime) {
  pgoutput::Parser parser;
  EXPECT_EQ(Spell(parser.Parse(FromHex("6b0000000100000002000000000000000301"))),
            "sent 1/2, reply true");
  EXPECT_EQ(parser.send_time(), 946'684'800'000'003);
}

TEST(Pgoutput, AStatusUpdateConfirmsOnlyWhatItIsToldTo) {
  const std::string update = pgoutput::StatusUpdate(9, 5, /*wants_reply=*/true);
  EXPECT_THAT(absl::BytesToHexString(update),
              testing::MatchesRegex("720{15}9(0{15}5){2}[0-9a-f]{16}01"));
}

TEST(Pgoutput, AnUnknownOrCutShortMessageIsRefused) {
  pgoutput::Parser parser;
  EXPECT_FAILS(kOther, parser.Parse(Enveloped("5a")));
  for (const auto& [hex, meaning] : kMessages) {
    if (meaning.starts_with("commit")) continue;  // Its last field is never read.
    for (size_t size = 0; size < hex.size(); size += 2) {
      EXPECT_FAILS(kOther, parser.Parse(Enveloped(hex.substr(0, size)))) << meaning;
    }
  }
}

TEST(Pgoutput, AnUpdateWhoseWholeOldRowHasNoColumnsIsRefused) {
  TableRead read;
  read.options.stream = {.mode = ChangeLogMode::kAll};
  read.request.columns = {{"v", DataType::String()}};
  const FollowedTable followed{{.members = {{}}, .columns = {{"v", 1, {"text", Scalar::kText}}}}};
  ChangeDecoder decoder(read, followed, Format::kText);
  ASSERT_TRUE(decoder.Define({.oid = 0, .columns = {{"v", 0, true}}}));

  pgoutput::Parser parser;
  const std::string update = Enveloped("55000000004f00004e00016e");
  EXPECT_FAILS(kOther, decoder.Apply(std::get<pgoutput::Change>(parser.Parse(update)), {}));
}

TEST(Pgoutput, DamagedMessagesGiveAnErrorOrCellsWithinTheMessage) {
  pgoutput::Parser parser;
  for (const MessageFixture& fixture : kMessages) {
    Damage(Enveloped(fixture.hex), [&](std::string_view damaged) {
      const pgoutput::Message message = parser.Parse(damaged);
      const auto* change = std::get_if<pgoutput::Change>(&message);
      if (change == nullptr) return;
      for (const auto& row : {change->old_row, change->new_row}) {
        for (const Cell& cell : row) {
          EXPECT_TRUE(!cell.has_value() || cell.bytes().end() <= damaged.end());
        }
      }
    });
  }
}

}  // namespace
}  // namespace tailrace::postgres
