#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <set>

#include "core/calendar.h"
#include "core/option_reader.h"
#include "core/secrets.h"
#include "postgres/scan/scan_plan.h"
#include "postgres/sql.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

using testing::ElementsAre;

TEST(Sql, QuotingKeepsAnyTextInOneToken) {
  EXPECT_EQ(postgres::QuoteTable("a.b", R"(c"; --)"), R"("a.b"."c""; --")");
  EXPECT_EQ(postgres::QuoteLiteral(""), "''");
  EXPECT_EQ(postgres::QuoteLiteral("it's"), "'it''s'");
  EXPECT_EQ(postgres::QuoteLiteral(R"(\')"), R"( E'\\''')");
}

TEST(Sql, LogPositionsAreSpelledAsTheServerDoes) {
  for (const auto& [lsn, text] : std::map<postgres::Lsn, std::string>{
           {0, "0/0"}, {0x16'0000'00AB, "16/AB"}, {~0ULL, "FFFFFFFF/FFFFFFFF"}}) {
    EXPECT_EQ(postgres::FormatLsn(lsn), text);
    EXPECT_EQ(postgres::ParseLsn(text), lsn);
  }
  EXPECT_FAILS(kOther, postgres::ParseLsn("1/G"));
}

TEST(Sql, AnUnquotedPartOfATableNameAlsoStandsForItsLowerCase) {
  for (const auto& [typed, expected] : std::map<std::string, std::set<std::string>>{
           {"Orders", {R"("public"."Orders")", R"("public"."orders")"}},
           {R"( S . "a.B" )", {R"("S"."a.B")", R"("s"."a.B")"}},
           {R"("a""b".c)", {R"("a""b"."c")"}},
       }) {
    const Names readings = postgres::ReadingsOfTableName(typed, "public");
    EXPECT_EQ(std::set(readings.begin(), readings.end()), expected);
  }
  EXPECT_THAT(postgres::ReadingsOfTableName(R"("t")", std::nullopt), ElementsAre(R"("t")"));
}

TEST(Sql, AMalformedTableNameIsRefused) {
  for (const char* typed : {"", " ", ".", "a.", ".a", "a.b.c", R"("a)", R"("")", R"("a"b)"}) {
    EXPECT_FAILS(kInvalidArgument, postgres::ReadingsOfTableName(typed, "public")) << typed;
  }
}

TEST(SplitPages, RangesAdjoinShrinkAndEndOpen) {
  constexpr int64_t kSmallest = 256;
  for (const int64_t pages : {0LL, 1LL, 256LL, 257LL, 100'000LL, (1LL << 32) - 1}) {
    for (const int readers : {1, 2, 64}) {
      SCOPED_TRACE(testing::Message() << pages << " pages, " << readers << " readers");
      auto ranges = postgres::SplitPages(pages, kSmallest, readers);
      const postgres::PageRange last = ranges.back();
      ranges.pop_back();
      int64_t next = 0;
      int64_t size = std::max(kSmallest, pages / readers);
      for (const auto& [first, end] : ranges) {
        EXPECT_EQ(first, std::exchange(next, end));
        EXPECT_LE(end - first, std::exchange(size, end - first));
        EXPECT_GE(size, kSmallest);
      }
      EXPECT_EQ(last.first, next);
      EXPECT_EQ(last.end, 0);
      EXPECT_LE(pages - last.first, kSmallest);
    }
  }
}

TEST(OptionReader, GivenValuesWinOverDefaults) {
  OptionReader read({{"flag", " TRUE "}, {"size", "3"}, {"mode", "b"}});
  EXPECT_TRUE(read.Flag({"flag"}, false));
  EXPECT_EQ(read.Integer({"size"}, 3, 9), 3);
  EXPECT_EQ(read.Choice({"mode"}, {"a", "b"}, "a"), "b");
  EXPECT_EQ(read.Integer({"other"}, 0, 9), 9);
  EXPECT_EQ(read.Text({"unset"}), std::nullopt);
  EXPECT_NO_THROW(read.RejectUnknown());
}

TEST(OptionReader, BadValuesAreRefused) {
  for (const char* value : {"", "0", "1.5", "1x", "yes", "99999999999999999999"}) {
    OptionReader read(Options{{"key", value}});
    EXPECT_FAILS(kInvalidArgument, read.Integer({"key"}, 1)) << value;
    EXPECT_FAILS(kInvalidArgument, read.Flag({"key"})) << value;
    EXPECT_FAILS(kInvalidArgument, read.Choice({"key"}, {"a"}, "a")) << value;
  }
  EXPECT_FAILS(kInvalidArgument,
               OptionReader(Options{{"key", std::string(1, '\0')}}).Text({"key"}));
}

TEST(OptionReader, AMisspeltKeyOrAPythonKeywordSuggestsTheKey) {
  for (const char* typed : {"scan.fetch-sise", "rows_at_once"}) {
    OptionReader read(Options{{typed, "1"}});
    read.Integer({"scan.fetch-size", "rows_at_once"}, 1);
    EXPECT_THAT([&] { read.RejectUnknown(); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("mean 'scan.fetch-size'")));
  }
}

TEST(OptionReader, OnlyOptionsThatDifferFromTheirDefaultCountAsSkipped) {
  OptionReader read({{"used", "true"}, {"same", "FALSE"}, {"changed", "true"}});
  read.Flag({"used"}, false);
  read.SkipFromHere("why");
  read.Flag({"same"}, false);
  read.Flag({"changed"}, false);
  EXPECT_THAT(read.skipped(), ElementsAre("changed (why)"));
}

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): no job is running.
  Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }
  // NOLINTEND(concurrency-mt-unsafe)

 private:
  const char* name_;
};

TEST(Secrets, AVariableWinsOverAFileAndNeitherIsResolvedAgain) {
  std::string folder = testing::TempDir() + "secretsXXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::ofstream(folder + "/a") << "hidden";
  std::ofstream(folder + "/b") << "\xEF\xBB\xBF b \r\n";
  const Variable directory("TAILRACE_SECRETS_DIR", folder.c_str());
  const Variable a("TAILRACE_SECRET_A", "${secret_values.b}");
  EXPECT_EQ(Secrets().Resolve("${secret_values.a}:${secret_values.b}:${c}"),
            "${secret_values.b}: b :${c}");
  EXPECT_FAILS(kAuthentication, Secrets().Resolve("${secret_values.missing}"));
  EXPECT_FAILS(kAuthentication, Secrets().Resolve("${secret_values../b}"));
  std::filesystem::remove_all(folder);
}

TEST(Secrets, AValueIsConcealedWholeEvenIfAnotherIsPartOfIt) {
  const Variable database("TAILRACE_SECRET_DB", "shop");
  const Variable password("TAILRACE_SECRET_PW", "shop2024!");
  Secrets secrets;
  const std::string references = "${secret_values.db} ${secret_values.pw}";
  EXPECT_EQ(secrets.Conceal(secrets.Resolve(references)), references);
}

TEST(Calendar, TimestampsAreReadInTheirShortFormsToo) {
  for (const auto& [text, micros] : std::map<std::string, int64_t>{
           {"1970-01-02", kMicrosPerDay},
           {"1970-01-01T00:01", 60 * kMicrosPerSecond},
           {"1969-12-31 23:59:59.999999", -1},
           {"0001-01-01 00:00:00", -719'162 * kMicrosPerDay},
       }) {
    EXPECT_EQ(ParseTimestamp(text), Timestamp{micros}) << text;
    EXPECT_EQ(ParseTimestamp(Format(Timestamp{micros})), Timestamp{micros}) << text;
  }
  EXPECT_EQ(ParseDate("1969-12-31"), Date{-1});
  EXPECT_EQ(ParseTime("00:00:01.5"), Time{1'500'000});
}

TEST(Calendar, WhatIsNotExactlyAWallClockTimeIsRefused) {
  for (const char* text : {"", "2023-02-29", "2024-01-01 25:00", "2024-01-01 00:00:00.0000001",
                           "2024-01-01 00:00:00Z", "infinite-future"}) {
    EXPECT_EQ(ParseTimestamp(text), std::nullopt) << text;
  }
}

TEST(Calendar, OffsetsCountEastOfGreenwich) {
  for (const auto& [name, minutes] : std::map<std::string, int64_t>{
           {"GMT+08:00", 480}, {"UTC-3", -180}, {"+0530", 330}, {"Asia/Shanghai", 480}}) {
    EXPECT_EQ(TimeZone::Named(name).value().ToWallClock({0}),
              Timestamp{minutes * 60 * kMicrosPerSecond});
  }
  EXPECT_FALSE(TimeZone::Named("Nowhere/Land"));
}

TEST(Calendar, TimesThatAZoneSkipsRepeatsOrOverflowsHaveNoCounterpart) {
  const TimeZone berlin = TimeZone::Named("Europe/Berlin").value();
  const auto at = [](const char* text) { return ParseTimestamp(text).value(); };
  EXPECT_EQ(berlin.ToInstant(at("2024-03-31 03:00")), Instant{at("2024-03-31 01:00").micros});
  EXPECT_FALSE(berlin.ToInstant(at("2024-03-31 02:30")));
  EXPECT_FALSE(berlin.ToInstant(at("2024-10-27 02:30")));
  EXPECT_FALSE(berlin.ToWallClock({std::numeric_limits<int64_t>::max()}));
}

}  // namespace
}  // namespace tailrace::test
