#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <thread>

#include "hologres/source.h"
#include "support/checks.h"
#include "support/codec_fixtures.h"
#include "support/driver.h"
#include "support/sql_backend.h"

namespace tailrace::test {
namespace {

class Postgres final : public SqlBackend {
 public:
  Postgres(const std::string& mode, bool users_slot)
      : SqlBackend("", mode), users_slot_(users_slot) {
    // Nearly empty pages make few rows worth splitting.
    database().Run(
        "CREATE TABLE t (id bigint PRIMARY KEY, value bigint) "
        "WITH (fillfactor = 10, autovacuum_enabled = off)");
    if (mode != "UPSERT") database().Run("ALTER TABLE t REPLICA IDENTITY FULL");
    if (!users_slot) return;
    database().Run("CREATE PUBLICATION p FOR TABLE t");
    database().Run(fmt::format("SELECT pg_create_logical_replication_slot('{}', 'pgoutput')",
                               database().name()));
    SetOption("publication.name", "p");
    SetOption("slot.name", database().name());
  }

  Traits traits() const override {
    return {.rows_worth_splitting = 20'000,
            .resumes_scans = true,
            .scans_one_moment = true,
            .polls_one_batch = true,
            .outlives_job = users_slot_};
  }

  int ShardOf(int64_t /*id*/) const override { return 0; }

  std::optional<int64_t> OldestKeptPosition() override {
    return std::stoll(
        database().Run("SELECT min(confirmed_flush_lsn - '0/0') FROM pg_replication_slots "
                       "WHERE database = current_database()")[0]);
  }

 private:
  bool users_slot_;
};

BackendCase Case(const std::string& mode, bool users_slot) {
  return {mode + (users_slot ? "_UsersSlot" : "_TemporarySlot"),
          [=] { return std::make_unique<Postgres>(mode, users_slot); }};
}

INSTANTIATE_TEST_SUITE_P(Postgres, ScanConformance, testing::Values(Case("ALL", false)));
BackendCase Cached(const std::string& cache) {
  return {cache, [=] {
            auto backend = std::make_unique<Postgres>("ALL", /*users_slot=*/false);
            backend->SetOption("cache", cache);
            return backend;
          }};
}

INSTANTIATE_TEST_SUITE_P(Postgres, LookupConformance,
                         testing::Values(Cached("None"), Cached("LRU"), Cached("ALL")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Postgres, SinkConformance, testing::Values(Case("ALL", false)));
INSTANTIATE_TEST_SUITE_P(Postgres, StreamConformance,
                         testing::Values(Case("ALL", false), Case("ALL", true),
                                         Case("UPSERT", false), Case("UPSERT", true),
                                         Case("ALL_AS_APPEND_ONLY", false),
                                         Case("ALL_AS_APPEND_ONLY", true)),
                         testing::PrintToStringParamName());

class PostgresSource : public testing::Test {
 protected:
  Postgres& table() { return table_; }

 private:
  Postgres table_{"ALL", /*users_slot=*/true};
};

TEST_F(PostgresSource, StateSavedDuringASnapshotIsRefused) {
  table().Load(Inserts(1, 10));
  Driver driver(table().MakeSource({.batch_rows = 2}));
  driver.Read(1);
  EXPECT_FAILS(kContinuity, driver.Restart(driver.Save()));
}

TEST_F(PostgresSource, AScanWithNoSharedSnapshotRefusesToResumeMidWay) {
  table().Load(Inserts(1, 10));
  Driver driver(table().MakeSource({.follows = false, .batch_rows = 2}));
  EXPECT_FAILS(kContinuity, driver.Scan(Driver::Upset::kRestore));
}

TEST_F(PostgresSource, ASplitWhoseSnapshotHasEndedIsRefused) {
  table().Load(Inserts(1, 10));
  const auto source = table().MakeSource({.batch_rows = 2});
  Driver driver(source);
  driver.Read(1);
  const Driver::Checkpoint mid_way = driver.Save();
  driver.Scan();
  driver.ReplaceReaders(mid_way.splits, 1);
  EXPECT_FAILS(kContinuity, driver.Read(1));
}

TEST_F(PostgresSource, ASnapshotResumesExactlyAfterAVacuumMakesAnIndexTheCheaperPath) {
  const Changes rows = Inserts(1, 2000);
  table().Load({rows.rbegin(), rows.rend()});
  Driver driver(table().MakeSource({.batch_rows = 500}, {IdAndValue().front()}));
  Changes read = driver.Read(1, Driver::Upset::kRestore);
  table().database().Run("VACUUM ANALYZE t");
  Append(read, driver.Scan());
  EXPECT_EQ(Sorted(read), rows);
}

TEST_F(PostgresSource, SplitsAndStateOfAnUnknownVersionAreRefused) {
  Driver driver(table().MakeSource({}));
  driver.ScanAndFollow();
  driver.Step();
  const Driver::Checkpoint saved = driver.Save();
  const auto from_the_future = [](const std::string& bytes) {
    return ReplaceAll(bytes, R"("version":3)", R"("version":991)");
  };
  const auto refuses_the_version =
      testing::ThrowsMessage<Error>(testing::HasSubstr("format version 991"));
  driver.ReplaceReaders({from_the_future(saved.splits.at(0))}, 1);
  EXPECT_THAT([&] { driver.Step(); }, refuses_the_version);
  EXPECT_THAT([&] { driver.Restart({1, from_the_future(saved.state), {}}); }, refuses_the_version);
}

class PostgresTables : public testing::Test {
 protected:
  PostgresTables() {
    for (const char* name : {"a", "b"}) Create(name);
  }

  Names Run(const std::string& sql) const { return database_.Run(sql); }
  std::string uri() const { return database_.uri(); }

  void Create(const std::string& table) const {
    Run(
        fmt::format("CREATE TABLE {0} (id bigint PRIMARY KEY, value bigint) WITH (fillfactor = 10);"
                    "ALTER TABLE {0} REPLICA IDENTITY FULL",
                    table));
  }

  Options CreateSlot() const {
    Run("CREATE PUBLICATION p FOR TABLE a, b");
    Run(fmt::format("SELECT pg_create_logical_replication_slot('{}', 'pgoutput')",
                    database_.name()));
    return {{"publication.name", "p"}, {"slot.name", database_.name()}};
  }

  TableRead Follow(const std::string& table, Options options = {},
                   const Schema& columns = IdAndValue()) const {
    options.insert({{"uri", uri()},
                    {"tablename", table},
                    {"retry-sleep-step-ms", "20"},
                    {"source.binlog.change-log-mode", "ALL"}});
    const auto source = hologres::MakeSource(options, {columns, {"id"}}, {});
    return {source, {source->properties().schema}};
  }

  TableRead Scan(const std::string& table) const {
    return Follow(table, {{"source.binlog", "false"}});
  }

  /// The numbers of slots and of publications.
  Names Held() const {
    return Run(
        "SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()),"
        "       (SELECT count(*) FROM pg_publication)");
  }

 private:
  Database database_;
};

bool GoTogether(const TableRead& one, const TableRead& other) {
  return one.source->ReadsTogetherWith(*other.source, {});
}

Options Merged(Options options, const Options& more) {
  options.insert(more.begin(), more.end());
  return options;
}

auto FailsSaying(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

TEST_F(PostgresTables, OnlyReadsThatAgreeOnLoginStartAndSlotGoTogether) {
  const Options slot = CreateSlot();
  const Options latest{{"source.binlog.startup-mode", "LATEST_OFFSET"}};
  EXPECT_TRUE(GoTogether(Scan("a"), Scan("b")));
  EXPECT_TRUE(GoTogether(Follow("a"), Follow("a", {{"source.binlog.change-log-mode", "UPSERT"}})));
  EXPECT_TRUE(GoTogether(Follow("a", slot), Follow("b", slot)));
  EXPECT_FALSE(GoTogether(Follow("a"), Scan("b")));
  for (const Options& other : {slot, latest, Options{{"publication.name", "p"}},
                               Options{{"uri", uri() + " user=another"}}}) {
    EXPECT_FALSE(GoTogether(Follow("a"), Follow("b", other)));
  }
  EXPECT_FALSE(GoTogether(Follow("a", {{"startTime", "2030-01-01 00:00:00"}}),
                          Follow("b", {{"startTime", "2031-01-01 00:00:00"}})));
  EXPECT_FAILS(kInvalidArgument, GoTogether(Follow("a", slot), Follow("b", Merged(slot, latest))));
}

TEST_F(PostgresTables, SnapshotsAreOfOneMomentAndChangesResumeExactly) {
  constexpr int64_t kOldRows = 12'000;  // Enough pages to be read in ranges.
  const auto insert = [](int64_t first, int64_t last) {
    return fmt::format(
        "INSERT INTO a SELECT n, n FROM generate_series({0}, {1}) n;"
        "INSERT INTO b SELECT n, n FROM generate_series({0}, {1}) n",
        first, last);
  };
  Run(insert(1, kOldRows));
  int64_t rows = kOldRows;
  std::jthread writer([&, session = Session(uri())](const std::stop_token& stop) {
    for (; !stop.stop_requested() && rows < 2 * kOldRows; ++rows) {
      session.Run(insert(rows + 1, rows + 1));
    }
  });
  const Options small{{"source.scan.fetch-size", "3000"}, {"source.binlog.batch-size", "100"}};
  Driver driver({Follow("a", small), Follow("b", small)}, 2);
  driver.Read(kOldRows, Driver::Upset::kRestore);
  driver.Scan();
  writer = {};
  EXPECT_GT(driver.finished_splits(), 2);
  EXPECT_EQ(Sorted(driver.seen(0)), Sorted(driver.seen(1)));

  Run(insert(rows + 1, rows + 300));  // One transaction, which is cut in each table.
  rows += 300;
  EXPECT_THAT(driver.Step(), testing::IsEmpty()) << "before the barrier";
  driver.Complete(driver.Save().id);
  driver.Read(2 * (rows - driver.seen(0).size()), Driver::Upset::kRestore);
  EXPECT_EQ(Sorted(driver.seen(0)), Inserts(1, rows));
  EXPECT_EQ(Sorted(driver.seen(1)), Inserts(1, rows));
}

TEST_F(PostgresTables, MoreTablesThanSlotsShareOnePairAndOnePublication) {
  const int count = std::stoi(Run("SHOW max_replication_slots")[0]) + 1;
  std::vector<TableRead> reads;
  std::string inserts;
  for (int i = 0; i < count; ++i) {
    Create(fmt::format("t{}", i));
    reads.push_back(Follow(fmt::format("t{}", i)));
    inserts += fmt::format("INSERT INTO t{0} VALUES ({0}, {0});", i);
  }
  {
    Driver driver(reads);
    driver.ScanAndFollow();
    Run(inserts);
    driver.Read(count);
    for (int i = 0; i < count; ++i) EXPECT_EQ(driver.seen(i), Inserts(i, 1));
    EXPECT_EQ(Held(), (Names{"2", "1"}));
  }
  EXPECT_TRUE(Eventually([&] { return Held() == Names{"0", "0"}; }));
}

TEST_F(PostgresTables, EachReadOfATableHasItsOwnColumnsAndMode) {
  Driver driver({Follow("a"), Follow("a", {{"source.binlog.change-log-mode", "UPSERT"}}),
                 Follow("a", {}, {IdAndValue().front()})});
  driver.ScanAndFollow();
  Run("INSERT INTO a VALUES (1, 5); UPDATE a SET value = 6");
  driver.Read(8);
  EXPECT_EQ(driver.seen(0),
            (Changes{{kInsert, 1, 5}, {kUpdateBefore, 1, 5}, {kUpdateAfter, 1, 6}}));
  EXPECT_EQ(driver.seen(1), (Changes{{kInsert, 1, 5}, {kUpdateAfter, 1, 6}}));
  EXPECT_EQ(driver.seen(2),
            (Changes{{kInsert, 1, 1}, {kUpdateBefore, 1, 1}, {kUpdateAfter, 1, 1}}));
}

TEST_F(PostgresTables, ANewPartitionReachesEveryReadOfItsParent) {
  Run("CREATE TABLE p (id bigint PRIMARY KEY, value bigint) PARTITION BY LIST (id);"
      "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)");
  const Options upsert{{"source.binlog.change-log-mode", "UPSERT"}};
  Driver driver({Follow("p", upsert), Follow("p1", upsert), Follow("p", upsert)});
  driver.ScanAndFollow();
  Run("INSERT INTO p VALUES (1, 1)");
  driver.Read(3);
  Run("CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2); INSERT INTO p VALUES (2, 2)");
  driver.Read(2);
  EXPECT_EQ(driver.seen(0), Inserts(1, 2));
  EXPECT_EQ(driver.seen(1), Inserts(1, 1));
  EXPECT_EQ(driver.seen(2), Inserts(1, 2));
}

TEST_F(PostgresTables, AUsersSlotServesAllAndOutlivesTheJob) {
  const Options slot = CreateSlot();
  Driver driver({Follow("a", slot), Follow("b", slot)});
  driver.ScanAndFollow();
  Run("INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (2, 2)");
  driver.Read(2);
  EXPECT_EQ(Held(), (Names{"1", "1"}));
  const Driver::Checkpoint saved = driver.Save();
  Run("INSERT INTO b VALUES (3, 3); INSERT INTO a VALUES (2, 2)");
  driver.Restart(saved);
  driver.Read(2);
  EXPECT_EQ(driver.seen(0), Inserts(1, 2));
  EXPECT_EQ(driver.seen(1), Inserts(2, 2));
}

TEST_F(PostgresTables, AUsersSlotStaysIfAnyTableIsOnlyPeekedAt) {
  const Options slot = Merged(CreateSlot(), {{"source.binlog.startup-mode", "EARLIEST_OFFSET"}});
  Run("INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (2, 2)");
  std::vector<TableRead> reads{Follow("a", slot), Follow("b", slot)};
  reads[1].request.peek = true;
  for (int run = 0; run < 2; ++run) {
    Driver driver(reads);
    EXPECT_EQ(driver.Read(2), Inserts(1, 2));
    driver.Step();
    driver.Complete(driver.Save().id);
  }
}

TEST_F(PostgresTables, AFailureNamesItsOwnTable) {
  const auto follow_both = [&](const std::string& event) {
    Driver driver({Follow("a"), Follow("b")});
    driver.ScanAndFollow();
    driver.Step();  // Lets go of the snapshot's lock.
    Run(event);
    driver.Read(1);
  };
  EXPECT_THAT([&] { follow_both("TRUNCATE b"); }, FailsSaying(R"("b" was emptied)"));
  EXPECT_THAT([&] { follow_both("ALTER TABLE b DROP value"); }, FailsSaying("of public.b was"));
  EXPECT_THAT([&] { follow_both(""); }, FailsSaying("public.b has no column"));
}

TEST_F(PostgresTables, ScansOfTablesAndViewsSeeOneMoment) {
  Run("CREATE VIEW v AS TABLE b; INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (2, 2)");
  Driver driver({Scan("a"), Scan("b"), Scan("v")});
  Run("INSERT INTO a VALUES (3, 3); DELETE FROM b");
  driver.Scan();
  EXPECT_EQ(driver.seen(0), Inserts(1, 1));
  EXPECT_EQ(driver.seen(1), Inserts(2, 1));
  EXPECT_EQ(driver.seen(2), Inserts(2, 1));
}

TEST_F(PostgresTables, AScanFailsIfALaterTableIsTruncatedEvenUnderAView) {
  Run("CREATE VIEW v AS TABLE b");
  for (const std::string table : {"b", "v"}) {
    Driver driver({Scan("a"), Scan(table)});
    Run("TRUNCATE b");
    EXPECT_THAT([&] { driver.Scan(); }, FailsSaying(table + " was truncated"));
  }
}

TEST(CodecFixtures, AreWhatTheServerSends) {
  const Database database;
  database.Run("SET TimeZone = 'Asia/Kolkata'");
  for (const ValueFixture& fixture : ValueFixtures()) {
    const std::string query = "SELECT " + fixture.sql;
    EXPECT_EQ(absl::BytesToHexString(database.session().Binary(query)), fixture.hex) << query;
    EXPECT_EQ(database.Run(query)[0], fixture.text) << query;
  }
}

}  // namespace
}  // namespace tailrace::test
