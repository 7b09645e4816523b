#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "hologres/source.h"
#include "source_conformance.h"
#include "support/checks.h"
#include "support/codec_fixtures.h"
#include "support/database.h"
#include "support/driver.h"

namespace tailrace::test {
namespace {

class Postgres final : public Backend {
 public:
  Postgres(const std::string& mode, bool users_slot)
      : options_{{"uri", database_.uri()},
                 {"tablename", "t"},
                 {"retry-sleep-step-ms", "20"},
                 {"source.binlog.change-log-mode", mode}} {
    // Nearly empty pages make few rows worth splitting.
    database_.Run(
        "CREATE TABLE t (id bigint PRIMARY KEY, value bigint) "
        "WITH (fillfactor = 10, autovacuum_enabled = off)");
    if (mode != "UPSERT") database_.Run("ALTER TABLE t REPLICA IDENTITY FULL");
    if (!users_slot) return;
    database_.Run("CREATE PUBLICATION p FOR TABLE t");
    database_.Run(fmt::format("SELECT pg_create_logical_replication_slot('{}', 'pgoutput')",
                              database_.name()));
    options_.insert({{"publication.name", "p"}, {"slot.name", database_.name()}});
  }

  const Database& database() const { return database_; }

  std::shared_ptr<const Source> MakeSource(Read read) override {
    return MakeSource(read, IdAndValue());
  }

  std::shared_ptr<const Source> MakeSource(Read read, const Schema& columns) const {
    Options options = options_;
    options["source.binlog"] = fmt::to_string(read.follows);
    if (read.batch_rows) {
      options["source.scan.fetch-size"] = options["source.binlog.batch-size"] =
          std::to_string(*read.batch_rows);
    }
    return hologres::MakeSource(options, {columns, {"id"}}, {});
  }

  Changes Contents() override {
    const Names values = database_.Run("SELECT id, value FROM t ORDER BY id");
    Changes rows;
    for (size_t i = 0; i < values.size(); i += 2) {
      rows.push_back({kInsert, std::stoll(values[i]), ParseNumber<int64_t>(values[i + 1])});
    }
    return rows;
  }

  std::function<void()> Stage(const Changes& writes) override {
    const Session session(database_.uri());
    session.Run("BEGIN");
    for (const auto& [kind, id, number] : writes) {
      const std::string value = number ? std::to_string(*number) : "NULL";
      if (kind == kInsert) session.Run(fmt::format("INSERT INTO t VALUES ({}, {})", id, value));
      if (kind == kDelete) session.Run(fmt::format("DELETE FROM t WHERE id = {}", id));
      if (kind == kUpdateAfter) {
        session.Run(fmt::format("UPDATE t SET value = {} WHERE id = {}", value, id));
      }
    }
    return [session] { session.Run("COMMIT"); };
  }

  // COPY logs a page of rows as one record, and so at one position.
  void Load(const Changes& rows) override {
    std::string lines;
    for (const Change& row : rows) lines += fmt::format("{}\t{}\n", row.id, row.value.value_or(0));
    database_.session().Copy("t", lines);
  }

  int64_t rows_worth_splitting() const override { return 20'000; }

  bool outlives_job() const override { return options_.contains("slot.name"); }

  int64_t OldestKeptPosition() override {
    return std::stoll(
        database_.Run("SELECT min(confirmed_flush_lsn - '0/0') FROM pg_replication_slots "
                      "WHERE database = current_database()")[0]);
  }

 private:
  Database database_;
  Options options_;
};

BackendCase Case(const std::string& mode, bool users_slot) {
  return {mode + (users_slot ? "_UsersSlot" : "_TemporarySlot"),
          [=] { return std::make_unique<Postgres>(mode, users_slot); }};
}

INSTANTIATE_TEST_SUITE_P(Postgres, ScanConformance, testing::Values(Case("ALL", false)));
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
