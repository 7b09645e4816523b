#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "hologres/split.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/codec/spelling.h"
#include "support/checks.h"
#include "support/driver.h"
#include "support/sql_backend.h"

namespace tailrace::test {
namespace {

using testing::IsEmpty;
using Upset = Driver::Upset;

constexpr std::array kEngines{"2_1", "3_1", "4_0"};

std::string SandboxOf(const std::string& engine) {
  const std::string variable = "TAILRACE_SANDBOX_" + engine;
  const char* const server = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe)
  if (server == nullptr) throw std::runtime_error("Set " + variable + ", or run scripts/test.");
  return server;
}

class Hologres final : public SqlBackend {
 public:
  Hologres(const std::string& engine, const std::string& mode, int shards = 3)
      : SqlBackend(SandboxOf(engine), mode) {
    // A twin of the table shows where a key lies, even one that the table does not hold.
    const Names shard_of_id = database().Run(
        fmt::format("CREATE TABLE t (id bigint PRIMARY KEY, value bigint) "
                    "WITH (binlog_level = 'replica', shard_count = {0});"
                    "CREATE TABLE twin (id bigint PRIMARY KEY) WITH (shard_count = {0});"
                    "INSERT INTO twin SELECT generate_series(-2, 1100);"
                    "SELECT id, hg_shard_id FROM twin",
                    shards));
    for (size_t i = 0; i < shard_of_id.size(); i += 2) {
      shards_[std::stoll(shard_of_id[i])] = std::stoi(shard_of_id[i + 1]);
    }
  }

  Traits traits() const override { return {.rows_worth_splitting = 400, .outlives_job = true}; }
  int ShardOf(int64_t id) const override { return shards_.at(id); }
  std::optional<int64_t> OldestKeptPosition() override { return std::nullopt; }

  /// Inserts new rows that all lie in one shard.
  Changes InsertInto(int shard, size_t count) {
    Changes rows;
    for (; rows.size() < count; ++next_id_) {
      if (ShardOf(next_id_) == shard) Append(rows, Inserts(next_id_, 1));
    }
    Load(rows);
    return rows;
  }

  void ExpireBinlog() {
    database().Run("SELECT * FROM hg_get_binlog_cursor('t', 'LATEST', 0)");  // Dates the changes.
    database().Run("CALL sandbox.expire('t', now())");
  }

 private:
  std::map<int64_t, int> shards_;
  int64_t next_id_ = 1;
};

std::vector<BackendCase> Cases(const Names& modes) {
  std::vector<BackendCase> cases;
  for (const char* engine : kEngines) {
    for (const std::string& mode : modes) {
      cases.push_back({fmt::format("{}_{}", engine, mode),
                       [=] { return std::make_unique<Hologres>(engine, mode); }});
    }
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Hologres, ScanConformance, testing::ValuesIn(Cases({"ALL"})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Hologres, LookupConformance, testing::ValuesIn(Cases({"ALL"})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Hologres, SinkConformance, testing::ValuesIn(Cases({"ALL"})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Hologres, StreamConformance,
                         testing::ValuesIn(Cases({"ALL", "UPSERT", "ALL_AS_APPEND_ONLY"})),
                         testing::PrintToStringParamName());

class HologresSource : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Engine, HologresSource, testing::ValuesIn(kEngines),
                         [](const auto& one) { return one.param; });

TEST_P(HologresSource, AShardThatHasYetToDeliverARowKeepsItsOwnPosition) {
  for (const std::string mode : {"INITIAL", "LATEST_OFFSET", "EARLIEST_OFFSET"}) {
    SCOPED_TRACE(mode);
    Hologres table(GetParam(), "ALL");
    table.SetOption("source.binlog.startup-mode", mode);
    // Shard 0 runs far ahead, shard 1 may have a past, and shard 2 has no record at all.
    if (mode != "EARLIEST_OFFSET") table.InsertInto(1, 2);
    Driver driver(table.MakeSource({}), 2);
    if (mode == "INITIAL") driver.ScanAndFollow();
    const Changes ahead = table.InsertInto(0, 20);
    EXPECT_EQ(driver.Read(ahead.size()), ahead);
    const Driver::Checkpoint saved = driver.Save();

    Changes missed;
    for (const int shard : {0, 1, 2}) Append(missed, table.InsertInto(shard, 2));
    driver.Restart(saved);
    EXPECT_EQ(Sorted(driver.Read(missed.size())), missed);
    EXPECT_THAT(driver.Step(), IsEmpty());
  }
}

TEST_P(HologresSource, AnUpsertWhoseHalvesComeInTwoMessagesSurvivesARestoreBetweenThem) {
  Hologres table(GetParam(), "UPSERT", 1);
  table.Load(Inserts(1, 8));
  Driver driver(table.MakeSource({.batch_rows = 3}));  // So each message ends on a first half.
  driver.ScanAndFollow();
  Changes expected;
  for (int64_t id = 1; id <= 8; ++id) {
    // Only a change of key shows whether the first half was remembered.
    table.database().Run(fmt::format("UPDATE t SET id = -id WHERE id = {}", id));
    Append(expected, {{kDelete, id, id}, {kUpdateAfter, -id, id}});
  }
  EXPECT_EQ(driver.Read(expected.size(), Upset::kRestore), expected);
  EXPECT_THAT(driver.Step(), IsEmpty());
}

TEST_P(HologresSource, APositionBehindWhichChangesHaveExpiredIsRefused) {
  for (const bool has_a_past : {false, true}) {
    for (const bool written_since : {false, true}) {
      SCOPED_TRACE(fmt::format("a past: {}, written since: {}", has_a_past, written_since));
      Hologres table(GetParam(), "ALL", 1);
      if (has_a_past) table.InsertInto(0, 1);
      Driver driver(table.MakeSource({}));
      driver.ScanAndFollow();
      const Driver::Checkpoint saved = driver.Save();
      table.InsertInto(0, 2);
      // With no time to live, the server is within its rights.
      table.database().Run("CALL set_table_property('t', 'binlog.ttl', '0')");
      table.ExpireBinlog();
      if (written_since) table.InsertInto(0, 1);
      EXPECT_FAILS(kContinuity, driver.Restart(saved),
                   std::ignore = Eventually([&] { return driver.Step(), false; }));
    }
  }
}

TEST_P(HologresSource, AQuietShardResumesThoughItsLastRecordHasExpired) {
  Hologres table(GetParam(), "ALL", 1);
  table.InsertInto(0, 2);
  Driver driver(table.MakeSource({}));
  driver.ScanAndFollow();
  driver.Deal();
  Driver::Checkpoint saved = driver.Save();
  hologres::ShardSplit split = hologres::ParseSplit(saved.splits.at(0));
  split.position.written_at -= 40 * kMicrosPerDay;  // Longer ago than the time to live.
  saved.splits = {Serialize(split)};
  table.ExpireBinlog();
  const Changes rows = table.InsertInto(0, 2);
  driver.Restart(saved);
  EXPECT_EQ(driver.Read(rows.size()), rows);
}

TEST_P(HologresSource, APositionInATableThatWasTruncatedIsRefused) {
  Hologres table(GetParam(), "ALL");
  Driver driver(table.MakeSource({}));
  driver.ScanAndFollow();
  const Driver::Checkpoint saved = driver.Save();
  table.database().Run("TRUNCATE t");
  EXPECT_FAILS(kContinuity, driver.Restart(saved), driver.Step());
}

TEST_P(HologresSource, ANewEnumeratorGoesOnAfterEachShardsSnapshot) {
  Hologres table(GetParam(), "ALL");
  const Changes rows = Inserts(1, 30);
  table.Load(rows);
  Driver driver(table.MakeSource({}));
  Changes read;
  Changes written;
  for (int shard = 0; shard < 3; ++shard) {
    ASSERT_TRUE(Eventually([&] {
      Append(read, driver.Step());
      return driver.finished_splits() > shard;
    }));
    const Changes more = Inserts(int64_t{100} * (shard + 1), 10);
    table.Load(more);
    Append(written, more);
    driver.Restart(driver.Save());
  }
  EXPECT_EQ(Sorted(read), rows);
  EXPECT_TRUE(driver.enumerator().awaits_checkpoint());
  EXPECT_FALSE(driver.enumerator().NextSplit());
  driver.Complete(driver.Save().id);
  EXPECT_EQ(Sorted(driver.Read(written.size())), written);
}

TEST_P(HologresSource, AQuietStreamSavesTheSameBytes) {
  Hologres table(GetParam(), "ALL");
  Driver driver(table.MakeSource({}));
  driver.ScanAndFollow();
  for (const int shard : {0, 1, 2}) table.InsertInto(shard, 1);
  driver.Read(3);
  const Driver::Checkpoint before = driver.Save();
  table.InsertInto(1, 1);
  driver.Read(1);
  // Long enough for each shard to hear that there is nothing new.
  const Deadline end = Clock::now() + std::chrono::milliseconds(300);
  while (Clock::now() < end) driver.Step();
  const Driver::Checkpoint after = driver.Save();
  EXPECT_EQ(after.state, before.state);
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(after.splits.at(i) != before.splits.at(i),
              hologres::ParseSplit(after.splits.at(i)).shard == 1);
  }
}

TEST_P(HologresSource, ACheckpointWaitsFromASnapshotsFirstRowToItsEnd) {
  Hologres table(GetParam(), "ALL", 1);
  table.Load(Inserts(1, 30));
  const auto source = table.MakeSource({});
  const ReadRequest request{source->properties().schema};
  const auto reader = source->CreateReader(request, {});
  reader->AddSplit(source->CreateEnumerator(request, {})->NextSplit().value());
  const auto poll = [&] { return reader->Poll(Clock::now() + kPatience); };
  do {
    EXPECT_TRUE(reader->can_save());
  } while (poll().batches.empty());
  do {
    EXPECT_FALSE(reader->can_save());
  } while (poll().finished.empty());
  EXPECT_TRUE(reader->can_save());
}

TEST_P(HologresSource, ASnapshotThatHasDeliveredRowsRefusesToResume) {
  Hologres table(GetParam(), "ALL");
  table.Load(Inserts(1, 30));
  Driver driver(table.MakeSource({}));
  EXPECT_FAILS(kContinuity, driver.Scan(Upset::kRestore));
}

TEST_P(HologresSource, AScanThatHasDeliveredRowsRefusesToResume) {
  Hologres table(GetParam(), "ALL");
  // Far more than one poll takes.
  table.database().Run(
      "CREATE VIEW v AS SELECT id, id AS value FROM (SELECT generate_series(1::int8, 1e7::int8) "
      "AS id) AS numbers");
  table.SetOption("tablename", "v");
  Driver driver(table.MakeSource({.follows = false}));
  EXPECT_FAILS(kContinuity, driver.Scan(Upset::kRestore));
}

TEST(Spell, WritesValuesAsPostgresDoes) {
  using enum postgres::Scalar;
  const Database database;
  database.Run("SET TimeZone = 'UTC'");
  // Each is an expression over `n`, which runs from -300 to 300. No float lies where its shortest
  // digits are a tie, for which PostgreSQL writes one digit more.
  const std::vector<std::pair<std::string, postgres::PgType>> cases{
      {"n % 2 = 0", {"", kBool}},
      {"hashint4(n)::int8 * hashint4(-n)", {"", kInt8}},
      {"(hashint4(n) / 7::float8 * 10::float8 ^ (-3 - abs(n) / 10))::float4", {"", kFloat4}},
      {"(10::float8 ^ (n / 10))::float4", {"", kFloat4}},
      {"hashint4(n) * 10::float8 ^ (n - 9)", {"", kFloat8}},
      {"n * 10::float8 ^ (n % 17)", {"", kFloat8}},
      {"unnest('{NaN,Infinity,-Infinity,-0,5e-324}'::float8[])", {"", kFloat8}},
      {"(n * 10.0 ^ (n % 17))::numeric(38, 18)", {"", kNumeric, (38 << 16) + 18 + 4}},
      {"substr(int4send(hashint4(n)), 1, abs(n) % 5)", {"", kBytea}},
      {"date '0001-01-01' + n * abs(n) * 19", {"", kDate}},
      {"time '00:00' + n * interval '1 hour' / 64", {"", kTime}},
      {"timestamp '1970-01-01' + n * interval '10 years 0.001001 s'", {"", kTimestamp}},
      {"timestamptz '1970-01-01' + n * interval '10 years 0.25 s'", {"", kTimestampTz}},
      {"ARRAY[n, NULL]", {"", kInt4, -1, 1}},
      {"ARRAY[chr(abs(n) + 1), '', 'null', NULL, 'a b']", {"", kText, -1, 1}},
  };
  for (const auto& [expression, source] : cases) {
    const Names printed =
        database.Run("SELECT " + expression + " FROM generate_series(-300, 300) n");
    const DataType type = InferType(source);
    postgres::RowDecoder decoder("t", {{{"c", type}, source, postgres::Format::kText}}, TimeZone(),
                                 std::nullopt);
    for (const std::string& text : printed) decoder.StageRow()[0] = postgres::Cell::Of(text);
    size_t row = 0;
    for (const Value& value : ColumnOf(ChangeBatch::Concatenate(decoder.Finish()), 0)) {
      EXPECT_EQ(postgres::Spell(value, type), printed.at(row++)) << expression;
    }
    EXPECT_EQ(row, printed.size());
  }
}

}  // namespace
}  // namespace tailrace::test
