// Reads and writes of a job with checkpoints, across runs that end without warning.

#include <fmt/format.h>

#include <future>
#include <map>
#include <random>

#include "hologres/sink.h"
#include "hologres/source.h"
#include "postgres/holding.h"
#include "support/checks.h"
#include "support/database.h"
#include "support/driver.h"

namespace tailrace::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// With nearly empty pages, this many rows make several ranges.
constexpr int64_t kRows = 7000;
constexpr std::string_view kSparse = "WITH (fillfactor = 10, autovacuum_enabled = off)";

auto FailsSaying(const std::string& text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); }

class PostgresClaim : public testing::Test {
 protected:
  Names Run(const std::string& sql) const { return database_.Run(sql); }
  const Database& database() const { return database_; }
  std::string slot() const { return database_.name(); }
  const std::string& holding() const { return holding_; }
  JobContext& context() { return context_; }

  void Create(const std::string& table) const {
    Run(
        fmt::format("CREATE TABLE {0} (id bigint PRIMARY KEY, value bigint) {1};"
                    "ALTER TABLE {0} REPLICA IDENTITY FULL",
                    table, kSparse));
  }

  TableRead Follow(const std::string& table, Options options = {}, Names key = {}) const {
    options.insert({{"uri", database_.uri()},
                    {"tablename", table},
                    {"retry-sleep-step-ms", "20"},
                    {"source.binlog.change-log-mode", "ALL"}});
    const auto source = hologres::MakeSource(options, {IdAndValue(), std::move(key)}, {});
    return {source, {source->properties().schema}};
  }

  /// Past its snapshot, with its position checkpointed.
  Driver Following(const std::vector<TableRead>& reads) {
    Driver driver(reads, context_);
    driver.SaveDurably();
    driver.Scan();
    driver.SaveDurably();
    driver.Step();
    driver.SaveDurably();
    return driver;
  }

  Changes Contents(const std::string& table) const {
    const Names values = Run("SELECT id, value FROM " + table);
    Changes rows;
    for (size_t i = 0; i < values.size(); i += 2)
      rows.push_back({kInsert, std::stoll(values[i]), std::stoll(values[i + 1])});
    return Sorted(rows);
  }

  /// The numbers of slots and of publications.
  Names Held() const {
    return Run(
        "SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()),"
        "       (SELECT count(*) FROM pg_publication)");
  }

  std::string Confirmed() const {
    return Run("SELECT confirmed_flush_lsn FROM pg_replication_slots "
               "WHERE database = current_database()")
        .at(0);
  }

 private:
  Database database_;
  std::string holding_;
  JobContext context_{
      .config = {.parallelism = 2},
      .claim = Claim{database_.name(), [this](const std::string& text) { holding_ = text; }}};
};

TEST_F(PostgresClaim, OneSlotAndPublicationOutliveTheJobUntilReleased) {
  Create("t");
  Driver driver = Following({Follow("t", {{"source.binlog.batch-size", "10"}})});
  EXPECT_EQ(Held(), (Names{"1", "1"}));
  database().session().Copy("t", "1\t1\n2\t2\n3\t3\n");
  Run("INSERT INTO t SELECT n, n FROM generate_series(4, 45) n");
  for (int run = 0; driver.seen(0).size() < 45 && !HasFailure(); ++run) {
    driver.Read(1);
    if (run % 2 == 0) driver.SaveDurably();
    driver.Recover(1 + (run % 3));
  }
  EXPECT_EQ(driver.seen(0), Inserts(1, 45));

  driver.Step();  // The slot is in use.
  for (int time = 0; time < 2; ++time) postgres::Release(holding(), std::nullopt, {});
  EXPECT_EQ(Held(), (Names{"0", "0"}));
}

TEST_F(PostgresClaim, WhatNoCheckpointNamesIsDroppedOrRemade) {
  Create("t");
  {
    const Driver failing({Follow("t")}, context());
  }
  EXPECT_EQ(Held(), (Names{"0", "0"}));

  Driver({Follow("t")}, context()).Save();  // As if that checkpoint were never stored.
  Run("INSERT INTO t VALUES (1, 1)");
  Driver driver = Following({Follow("t")});
  Run("INSERT INTO t VALUES (2, 2)");
  driver.Read(1);
  EXPECT_EQ(driver.seen(0), Inserts(1, 2));
  EXPECT_EQ(Held(), (Names{"1", "1"}));
}

TEST_F(PostgresClaim, AHoldingHasNoPasswordAndLeavesTheUsersPublication) {
  Create("t");
  Run("CREATE PUBLICATION p FOR TABLE t");
  const char* const given = std::getenv("PGPASSWORD");  // NOLINT(concurrency-mt-unsafe)
  const std::string password = given != nullptr ? given : "unused";
  Following({Follow("t", {{"uri", database().uri() + " sslpassword=hush password=" + password},
                          {"publication.name", "p"}})});
  EXPECT_THAT(holding(), Not(HasSubstr("password")));
  postgres::Release(holding(), password, {});
  EXPECT_EQ(Held(), (Names{"0", "1"}));
}

TEST_F(PostgresClaim, OnlyCheckpointedPositionsAreConfirmedAndIdleOnesToo) {
  Create("t");
  Create("other");
  Driver driver = Following({Follow("t")});
  const std::string before = Run("SELECT pg_current_wal_lsn()")[0];
  Run("INSERT INTO t VALUES (1, 1)");
  driver.Read(1);
  driver.Save();
  for (int i = 0; i < 5; ++i) driver.Step();
  EXPECT_EQ(Run(fmt::format("SELECT '{}'::pg_lsn <= '{}'", Confirmed(), before)), Names{"t"});

  Run("INSERT INTO other SELECT n, n FROM generate_series(1, 1000) n");
  const std::string after = Run("SELECT pg_current_wal_lsn()")[0];
  EXPECT_TRUE(Eventually([&] {
    driver.Step();
    driver.SaveDurably();
    return Run(fmt::format("SELECT '{}'::pg_lsn >= '{}'", Confirmed(), after))[0] == "t" &&
           context().metrics->Read().at("source.retained_wal_bytes") > 0;
  }));
}

TEST_F(PostgresClaim, ADeadRunThatStillHoldsTheSlotIsEnded) {
  Create("t");
  const TableRead read = Follow("t", {{"retry-count", "0"}});
  Driver frozen = Following({read});
  const Driver::Checkpoint saved = frozen.SaveDurably();
  Run("INSERT INTO t VALUES (1, 1)");
  const auto reader = read.source->CreateReader(read.request, context());
  reader->AddSplit(saved.splits.at(0));
  EXPECT_TRUE(Eventually(
      [&] { return !reader->Poll(Clock::now() + std::chrono::milliseconds(20)).batches.empty(); }));
}

TEST_F(PostgresClaim, WhatHappenedWhileTheJobWasDownIsAnErrorBeforeAnyRow) {
  const std::vector<std::pair<std::string, std::string>> events{
      {"SELECT pg_drop_replication_slot('{0}')", "'" + slot() + "' was dropped"},
      {"SELECT pg_replication_slot_advance('{0}', pg_current_wal_lsn())", "has moved"},
      {"DROP PUBLICATION {0}", "was altered or dropped"},
      {"ALTER PUBLICATION {0} SET (publish = 'insert')", "was altered or dropped"},
      {"ALTER TABLE p ALTER value TYPE int", "changed its type"},
      {"ALTER TABLE p DETACH PARTITION p1", "tailrace.on-dropped-partition"},
      {"CREATE TABLE p2 AS SELECT 2::bigint id, 2::bigint AS value; ALTER TABLE p2 ALTER id SET "
       "NOT "
       "NULL; ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2)",
       "was attached"},
      {"DROP TABLE p; CREATE TABLE p (id bigint PRIMARY KEY, value bigint)", "replaced"}};
  for (const auto& [event, message] : events) {
    Run("DROP TABLE IF EXISTS p, p1; CREATE TABLE p (id bigint PRIMARY KEY, value bigint) "
        "PARTITION "
        "BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)");
    Driver driver = Following({Follow("p", {{"source.binlog.change-log-mode", "UPSERT"}}, {"id"})});
    driver.Crash();
    Run("INSERT INTO p VALUES (1, 1)");
    ASSERT_TRUE(Eventually([&] {
      return Run("SELECT 1 FROM pg_replication_slots WHERE active AND database = "
                 "current_database()")
          .empty();
    }));
    Run(fmt::format(fmt::runtime(event), slot()));
    const auto resume = [&] {
      driver.Recover(1);
      driver.Read(1);
    };
    EXPECT_THAT(resume, FailsSaying(message)) << event;
  }
}

TEST_F(PostgresClaim, AnotherDatabaseIsRefused) {
  Create("t");
  const Driver::Checkpoint saved = Following({Follow("t")}).SaveDurably();
  const Database other;
  const TableRead read = Follow("t", {{"uri", other.uri()}});
  EXPECT_THAT([&] { read.source->RestoreEnumerator(read.request, context(), saved.state); },
              FailsSaying("another server or database"));
}

TEST_F(PostgresClaim, ATruncateStopsEachRunUntilItIsIgnored) {
  Create("t");
  const TableRead read = Follow("t");
  Driver driver = Following({read});
  const Driver::Checkpoint saved = driver.SaveDurably();
  Run("BEGIN; TRUNCATE t; INSERT INTO t VALUES (9, 9); COMMIT");
  EXPECT_THAT([&] { driver.Read(1); }, FailsSaying("tailrace.on-truncate"));
  driver.Crash();

  context().config.tolerances.ignores_truncates = true;
  const auto reader = read.source->CreateReader(read.request, context());
  reader->AddSplit(saved.splits.at(0));
  EXPECT_TRUE(Eventually(
      [&] { return !reader->Poll(Clock::now() + std::chrono::milliseconds(20)).batches.empty(); }));
  EXPECT_EQ(context().metrics->Read().at("source.ignored_truncates"), 1);
}

TEST_F(PostgresClaim, AnIgnoredDropKeepsTheChangesThatCameBeforeIt) {
  context().config.tolerances.ignores_dropped_partitions = true;
  // Without a key, each partition is published by itself.
  for (const std::string key : {"PRIMARY KEY", ""}) {
    Run(
        fmt::format("DROP TABLE IF EXISTS p; CREATE TABLE p (id bigint {}, value bigint) PARTITION "
                    "BY LIST (id)",
                    key));
    for (const int id : {1, 2}) {
      Run(
          fmt::format("CREATE TABLE p{0} PARTITION OF p FOR VALUES IN ({0});"
                      "ALTER TABLE p{0} REPLICA IDENTITY FULL",
                      id));
    }
    Driver driver = Following({Follow("p")});
    driver.Crash();
    for (const char* sql :
         {"INSERT INTO p VALUES (1, 1)", "DROP TABLE p1", "INSERT INTO p VALUES (2, 2)"})
      Run(sql);
    driver.Recover(1);
    EXPECT_EQ(driver.Read(2), Inserts(1, 2));
  }
  EXPECT_EQ(context().metrics->Read().at("source.ignored_dropped_partitions"), 2);
}

TEST_F(PostgresClaim, APartitionThatCameAndWentUnseenIsAnError) {
  Run("CREATE TABLE p (id bigint PRIMARY KEY, value bigint) PARTITION BY LIST (id)");
  Driver driver = Following({Follow("p")});
  driver.Crash();
  Run("CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); INSERT INTO p VALUES (1, 1)");
  Run("DROP TABLE p1");
  driver.Recover(1);
  EXPECT_THAT([&] { driver.Read(1); }, FailsSaying("before its changes could be read"));
}

struct KeyCase {
  std::string name;
  /// Makes `t`, whose key is a function of `id`.
  std::string create;
  std::string key;
  /// Over `{0}`, for each column of the key.
  std::string key_values;
  std::string mode = "ALL";

  friend std::ostream& operator<<(std::ostream& out, const KeyCase& one) { return out << one.name; }
};

class ResumedSnapshot : public PostgresClaim, public testing::WithParamInterface<KeyCase> {
 protected:
  ResumedSnapshot() {
    Run(ReplaceAll(GetParam().create, "SPARSE", kSparse));
    Insert(fmt::format("generate_series(10, {}, 10)", 10 * kRows));
  }

  static std::string KeyOf(const std::string& id) {
    return fmt::format(fmt::runtime(GetParam().key_values), id);
  }

  void Insert(const std::string& ids) const {
    Run(fmt::format("INSERT INTO t ({}, id, value) SELECT {}, n, 0 FROM {} n", GetParam().key,
                    KeyOf("n"), ids));
  }

  /// Touches all ranges, and moves rows between them in both directions.
  void Churn(int round) const {
    const std::string moved = fmt::format("({} - id + {})", 10 * kRows, round);
    Run(fmt::format("UPDATE t SET ({}, id) = ({}, {}) WHERE id % 410 = {}", GetParam().key,
                    KeyOf(moved), moved, 10 * round));
    Run(fmt::format("DELETE FROM t WHERE id % 430 = {}", 10 * round));
    Run("UPDATE t SET value = value + 1 WHERE id % 37 = 0");
    Insert(fmt::format("generate_series({}, {}, 470)", round + 5, 10 * kRows));
  }

  /// Fails the test on a row that is added twice, or retracted without having been added.
  static Changes Fold(const Changes& changes) {
    std::map<int64_t, Change> live;
    for (const auto& [kind, id, value] : changes) {
      const Change row{kInsert, id, value};
      const auto old = live.extract(id);
      if (kind == kInsert) {
        EXPECT_TRUE(old.empty()) << row;
      } else if (GetParam().mode == "UPSERT") {
        EXPECT_FALSE(old.empty()) << row;
      } else if (kind != kUpdateAfter) {
        EXPECT_TRUE(old && old.mapped() == row) << row;
      }
      if (kind == kInsert || kind == kUpdateAfter) live.emplace(id, row);
    }
    Changes rows;
    for (const auto& [id, row] : live) rows.push_back(row);
    return rows;
  }
};

TEST_P(ResumedSnapshot, MeetsTheStreamExactlyAndReadsNoRangeTwice) {
  Create("small");
  Run("INSERT INTO small VALUES (1, 1)");
  context().config.parallelism = 1;
  const bool upserts = GetParam().mode == "UPSERT";
  Driver driver({Follow("t", {{"source.binlog.change-log-mode", GetParam().mode}},
                        upserts ? Names{"id"} : Names()),
                 Follow("small")},
                context());
  driver.SaveDurably();
  for (int round = 1; round <= 3; ++round) {
    const size_t before = driver.seen(0).size();
    driver.Read(1);
    driver.SaveDurably();
    ASSERT_GT(driver.seen(0).size(), before);
    ASSERT_LT(driver.seen(0).size(), kRows) << "a checkpoint within the snapshot";
    driver.Read(1);  // Is lost.
    Churn(round);
    Run("UPDATE small SET value = value + 1");
    driver.Recover(round == 3 ? 2 : 1);
  }
  Churn(4);
  driver.Scan();
  driver.SaveDurably();
  driver.Read(1);
  driver.SaveDurably();
  driver.Recover(1);
  Run("INSERT INTO small VALUES (2, 2)");
  ASSERT_TRUE(Eventually([&] {
    driver.Step();
    return driver.seen(1).back().id == 2;
  }));
  EXPECT_EQ(Fold(driver.seen(0)), Contents("t"));
  EXPECT_EQ(driver.seen(1), (Changes{{kInsert, 1, 4}, {kInsert, 2, 2}}));
  EXPECT_EQ(Held(), (Names{"1", "1"}));
}

std::string TableWith(std::string_view key_columns, std::string_view key) {
  return fmt::format(
      "CREATE TABLE t ({}, id bigint NOT NULL, value bigint, pad char(80) DEFAULT '', "
      "PRIMARY KEY ({})) SPARSE; ALTER TABLE t REPLICA IDENTITY FULL",
      key_columns, key);
}

INSTANTIATE_TEST_SUITE_P(
    Postgres, ResumedSnapshot,
    testing::Values(
        KeyCase{"Upserts",
                "CREATE TABLE t (k int, id bigint PRIMARY KEY, value bigint, pad char(80) DEFAULT "
                "'') SPARSE",
                "k", "{0}", "UPSERT"},
        // By bytes, all capitals would come first.
        KeyCase{"CollatedText", TableWith(R"(k text COLLATE "en-x-icu")", "k"), "k",
                R"(chr((65 + {0} % 26 + 32 * ({0} / 30 % 2))::int) || '''\' || {0})"},
        KeyCase{"Composite", TableWith("a uuid, b timestamptz, c numeric", "a, b, c"), "a, b, c",
                "md5(({0} / 40000)::text)::uuid, to_timestamp({0} / 100), {0} / 7.0"},
        KeyCase{"Partitions",
                "CREATE TABLE t (k int, id bigint, value bigint, pad char(80) DEFAULT '', PRIMARY "
                "KEY (k, id)) PARTITION BY RANGE (k);"
                "CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (30) SPARSE;"
                "CREATE TABLE t2 PARTITION OF t DEFAULT SPARSE;"
                "ALTER TABLE t1 REPLICA IDENTITY FULL; ALTER TABLE t2 REPLICA IDENTITY FULL",
                "k", "{0} / 1000"}),
    testing::PrintToStringParamName());

TEST_F(PostgresClaim, ATableWithoutAKeyIsReadWholeOrAgain) {
  Run(fmt::format(
      "CREATE TABLE t (id bigint, value bigint) {}; ALTER TABLE t REPLICA IDENTITY FULL;"
      "INSERT INTO t SELECT n, n FROM generate_series(1, 30000) n",
      kSparse));
  Driver driver({Follow("t")}, context());
  driver.SaveDurably();
  driver.Read(1);
  EXPECT_FALSE(driver.enumerator().can_save());
  Run("DELETE FROM t WHERE id % 2 = 0");
  Run("BEGIN; INSERT INTO t VALUES (0, 0); COMMIT");
  driver.Recover(2);
  driver.Read(1);
  driver.SaveDurably();
  EXPECT_EQ(Sorted(driver.seen(0)), Contents("t"));
  driver.Recover(1);
  Run("INSERT INTO t VALUES (-1, -1)");
  EXPECT_EQ(driver.Read(1), Inserts(-1, 1));
}

TEST_F(PostgresClaim, ABoundedScanGoesOnBehindItsFinishedRanges) {
  Create("t");
  Run("INSERT INTO t SELECT n, n FROM generate_series(1, 20000) n");
  context().config.parallelism = 1;
  Driver driver({Follow("t", {{"source.binlog", "false"}, {"source.scan.fetch-size", "999"}})},
                context());
  int runs = 0;
  for (; !driver.enumerator().exhausted(); ++runs) {
    driver.Read(1);
    driver.SaveDurably();
    driver.Recover(1);
  }
  EXPECT_GT(runs, 2);
  EXPECT_EQ(Sorted(driver.seen(0)), Inserts(1, 20'000));
  EXPECT_THAT(holding(), IsEmpty());
}

TEST_F(PostgresClaim, ASnapshotIsNotResumedOnceItsKeyOrSlotHasChanged) {
  for (const std::string event :
       {"ALTER TABLE t ALTER id TYPE bigint USING -id", "SELECT pg_drop_replication_slot('{}')"}) {
    Run("DROP TABLE IF EXISTS t");
    Create("t");
    Run("INSERT INTO t SELECT n, n FROM generate_series(1, 20000) n");
    Driver driver({Follow("t")}, context());
    driver.Read(1);
    driver.SaveDurably();
    driver.Crash();
    Run(fmt::format(fmt::runtime(event), slot()));
    EXPECT_THAT([&] { driver.Recover(1); }, FailsSaying("from a new snapshot")) << event;
  }
}

TEST_F(PostgresClaim, ARewriteEndsABoundedScanAndOnlyRestartsASnapshot) {
  Create("t");
  Run("INSERT INTO t SELECT n, n FROM generate_series(1, 20000) n");
  const auto rewrite_within = [&](Driver& driver) {
    driver.Read(1);
    driver.SaveDurably();
    driver.ReplaceReaders({}, 1);  // They let go of the table.
    Run("VACUUM FULL t");
  };
  Driver scan({Follow("t", {{"source.binlog", "false"}})}, context());
  rewrite_within(scan);
  EXPECT_FAILS(kContinuity, scan.Scan());
  EXPECT_THAT([&] { scan.Recover(1); }, FailsSaying("after part of it had been read"));

  Driver stream({Follow("t", {{"retry-sleep-step-ms", "60000"}})}, context());
  rewrite_within(stream);
  EXPECT_FAILS(kConnectionFailed, stream.Scan());
  stream.Recover(2);
  stream.Scan();
  EXPECT_EQ(Sorted(stream.seen(0)), Inserts(1, 20'000));
}

TEST_F(PostgresClaim, IdentityFollowsWhatIsReadAndNotHow) {
  const std::string plain = Follow("t").source->Identity();
  for (const Options& same : {Options{{"uri", "host=elsewhere password=new"}},
                              Options{{"source.binlog.startup-mode", "LATEST_OFFSET"}},
                              Options{{"source.binlog.batch-size", "7"}}}) {
    EXPECT_EQ(Follow("t", same).source->Identity(), plain);
  }
  for (const Options& other : {Options{{"tablename", "u"}}, Options{{"source.binlog", "false"}},
                               Options{{"source.binlog.change-log-mode", "ALL_AS_APPEND_ONLY"}},
                               Options{{"publication.name", "p"}}}) {
    EXPECT_NE(Follow("t", other).source->Identity(), plain);
  }
}

class PostgresReplay : public PostgresClaim {
 protected:
  std::unique_ptr<SinkWriter> Resume(int64_t rows_before, ChangeMode mode = ChangeMode::kInsertOnly,
                                     Options options = {}) {
    options.insert({{"uri", database().uri()}, {"tablename", "t"}, {"retry-sleep-step-ms", "20"}});
    auto writer =
        hologres::MakeSink(options, {})
            ->CreateWriter(
                {.schema = IdAndValue(), .change_mode = mode, .bounded = false, .replays = true},
                context());
    writer->Resume(context().claim.value(), rows_before);
    return writer;
  }

  static void Write(SinkWriter& writer, const Changes& changes) {
    writer.Write(ToBatch(changes));
    writer.Prepare();
  }

  /// Makes commits that wrote to `t` wait while another session holds the advisory lock 1.
  void GateCommits() const {
    Run("CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; EXCEPTION WHEN query_canceled THEN "
        "PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';"
        "CREATE CONSTRAINT TRIGGER gate AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW "
        "EXECUTE FUNCTION gate()");
  }

  bool Waits(int sessions) const {
    return Eventually([&] {
      return Run("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname "
                 "= current_database()")[0] == std::to_string(sessions);
    });
  }
};

TEST_F(PostgresReplay, AKeylessTableGetsEachRowOnceWhateverTheBatches) {
  Run("CREATE TABLE t (id bigint, value bigint)");
  std::mt19937 random(7);  // NOLINT(*-msc32-c,*-msc51-cpp,*-generator-seed)
  int64_t stored = 0;
  int64_t written = 0;
  for (int run = 0; run < 20; ++run) {
    const auto writer = Resume(stored);
    for (int64_t next = stored, batches = 3; batches-- > 0;) {
      const int64_t count = std::uniform_int_distribution(1, 9)(random);
      Write(*writer, Inserts(next, count));
      written = std::max(written, next += count);
      if (random() % 3 == 0) stored = next;
    }
  }
  EXPECT_EQ(Contents("t"), Inserts(0, written));
  postgres::Release(holding(), std::nullopt, {});
  EXPECT_EQ(Run("SELECT count(*) FROM tailrace_progress"), Names{"0"});
  EXPECT_FAILS(kContinuity, Resume(stored));
}

TEST_F(PostgresReplay, ABatchThatWasWrittenInPartGoesOnBehindThatPart) {
  Run("CREATE TABLE t (id bigint CONSTRAINT low CHECK (id < 7), value bigint)");
  EXPECT_FAILS(kData, Write(*Resume(0), Inserts(0, 10)));
  EXPECT_EQ(Contents("t"), Inserts(0, 7));
  Run("ALTER TABLE t DROP CONSTRAINT low");
  Write(*Resume(0), Inserts(0, 3));
  Write(*Resume(3), Inserts(3, 9));
  EXPECT_EQ(Contents("t"), Inserts(0, 12));
}

TEST_F(PostgresReplay, ADeadRunsCommitIsAwaited) {
  Run("CREATE TABLE t (id bigint, value bigint)");
  GateCommits();
  Run("SELECT pg_advisory_lock(1)");
  {
    const auto dying = Resume(0);
    dying->Write(ToBatch(Inserts(0, 1)));
    dying->Flush();
    ASSERT_TRUE(Waits(1));
  }
  auto next = std::async(std::launch::async, [&] { Write(*Resume(0), Inserts(0, 3)); });
  EXPECT_TRUE(Waits(2));
  Run("SELECT pg_advisory_unlock(1)");
  next.get();
  EXPECT_EQ(Contents("t"), Inserts(0, 3));
}

TEST_F(PostgresReplay, ARunThatWasTakenOverWritesNoMore) {
  Run("CREATE TABLE t (id bigint, value bigint)");
  const auto earlier = Resume(0);
  const auto later = Resume(0);
  EXPECT_FAILS(kContinuity, Write(*earlier, Inserts(0, 2)));
  EXPECT_THAT(Contents("t"), IsEmpty());
}

TEST_F(PostgresReplay, OldChangesDoNotCollideInAnotherUniqueKey) {
  Run("CREATE TABLE t (id bigint PRIMARY KEY, value bigint UNIQUE)");
  const Changes first{{kInsert, 1, 10}};
  const Changes second{{kUpdateBefore, 1, 10}, {kUpdateAfter, 1, 11}, {kInsert, 2, 10}};
  for (int run = 0; run < 2; ++run) {
    const auto writer = Resume(0, ChangeMode::kRetract);
    Write(*writer, first);
    Write(*writer, second);
  }
  EXPECT_EQ(Contents("t"), (Changes{{kInsert, 1, 11}, {kInsert, 2, 10}}));
}

TEST_F(PostgresReplay, ConflictSqlIsAppliedOnceAndPlainUpsertsNeedNoCount) {
  Create("t");
  Write(*Resume(0), Inserts(1, 1));
  EXPECT_EQ(Run("SELECT to_regclass('tailrace_progress')"), Names{""});
  const Options sums{{"sink.insert.conflict-update-set", "value = old.value + excluded.value"}};
  for (int run = 0; run < 2; ++run) Write(*Resume(0, ChangeMode::kInsertOnly, sums), Inserts(1, 1));
  EXPECT_EQ(Contents("t"), (Changes{{kInsert, 1, 2}}));
}

}  // namespace
}  // namespace tailrace::test
