#include <absl/strings/escaping.h>
#include <fmt/format.h>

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
    return ReplaceAll(bytes, R"("version":1)", R"("version":991)");
  };
  const auto refuses_the_version =
      testing::ThrowsMessage<Error>(testing::HasSubstr("format version 991"));
  driver.ReplaceReaders({from_the_future(saved.splits.at(0))}, 1);
  EXPECT_THAT([&] { driver.Step(); }, refuses_the_version);
  EXPECT_THAT([&] { driver.Restart({1, from_the_future(saved.state), {}}); }, refuses_the_version);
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
