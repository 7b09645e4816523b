// What the arguments of the DataStream classes do, and the options that only a busy source shows.

#include <arrow/c/abi.h>
#include <fmt/format.h>

#include "core/batch_data.h"
#include "support/changes.h"
#include "support/checks.h"
#include "support/database.h"
#include "support/sinks.h"
#include "tailrace/hosting.h"

namespace tailrace::test {
namespace {

using testing::ElementsAre;
using Configs = HologresConfigs;

class OptionEffects : public testing::Test {
 protected:
  OptionEffects() {
    Sql("CREATE TABLE users (id int8 PRIMARY KEY, team int8);"
        "ALTER TABLE users REPLICA IDENTITY FULL;"
        "CREATE TABLE teams (team int8 PRIMARY KEY, name text, size int);"
        "INSERT INTO teams VALUES (1, 'red', 10), (2, 'blue', 20)");
  }

  static TableSchema Users(Names key = {"id"}) {
    return TableSchema({{"id", DataType::Int64()}, {"team", DataType::Int64()}}, std::move(key));
  }

  Configuration Login() const { return Configuration().Set(Configs::URI, database.uri()); }
  Configuration Config(const char* table) const { return Login().Set(Configs::TABLE, table); }
  Names Sql(const std::string& sql) const { return database.Run(sql); }

  DataStream Read(const HologresBinlogSource& source) const {
    return env.FromSource(source, WatermarkStrategy::NoWatermarks(), "users");
  }

  /// It joins the team's name, though its reader has every column.
  template <typename Function = HologresLookupFunction>
  static Function NameOfTeam(const Configuration& reader, const CacheConfig& cache) {
    const HologresConnectionParam param(reader);
    const auto table = HologresTableSchema::Get(param);
    const Schema& fields = table.fields();
    return {"teams",
            TableSchema({fields[0], fields[1]}),
            {"team"},
            cache.cache_strategy(),
            HologresJDBCReader::CreateTableReader(param, TableSchema(fields), {"team"}, table),
            /*has_primary_key=*/true};
  }

  /// The names that a job finds after the table has changed: for a team that it has found before,
  /// for one that it has not asked for, and for one that it has missed.
  Names SeenAfterChange(const Configuration& reader, const CacheConfig& cache) const {
    Sql("TRUNCATE users, teams; INSERT INTO teams VALUES (1, 'red'), (2, 'blue')");
    Mirror mirror;
    Read({HologresConnectionParam(Config("users")), Users(), {}, StartupMode::kLatestOffset})
        .Lookup(NameOfTeam(reader, cache), {}, JoinType::kLeft)
        .Select({Col("id"), Col("name")})
        .AddSink(mirror.Sink());
    JobClient job = env.ExecuteAsync();
    job.WaitUntilStarted();
    Sql("INSERT INTO users VALUES (1, 1), (2, 3)");
    EXPECT_TRUE(Eventually([&] { return mirror.rows().size() == 2; }));
    Sql("UPDATE teams SET name = 'new'; INSERT INTO teams VALUES (3, 'added')");
    Sql("INSERT INTO users VALUES (3, 1), (4, 2), (5, 3)");
    EXPECT_TRUE(Eventually([&] { return mirror.rows().size() == 5; }));
    Names names;
    for (const std::string& row : mirror.rows()) {
      if (row > "[3") names.push_back(row.substr(4, row.size() - 5));
    }
    return names;
  }

  const Database database;
  const StreamExecutionEnvironment env = StreamExecutionEnvironment::GetExecutionEnvironment();
};

TEST_F(OptionEffects, ASourcesNameHeadsThePlan) {
  env.FromSource({HologresConnectionParam(Config("users")), Users(), {}, StartupMode::kInitial},
                 WatermarkStrategy::NoWatermarks(), "sign-ups")
      .Print();
  EXPECT_THAT(env.GetExecutionPlan(), testing::StartsWith("From sign-ups\n"));
}

TEST_F(OptionEffects, TheChangeLogModeFollowsTheSchemasKeyUnlessItIsSet) {
  const auto printed = [&](const Names& key, const Configuration& config) {
    Sql("TRUNCATE users; INSERT INTO users VALUES (1, 1)");
    std::ostringstream out;
    Read({HologresConnectionParam(Login()), Users(key), config, StartupMode::kLatestOffset, "users",
          "", /*max_records=*/1})
        .Print(out);
    JobClient job = env.ExecuteAsync();
    job.WaitUntilStarted();
    Sql("UPDATE users SET team = 2");
    EXPECT_TRUE(job.Wait(kPatience));
    return out.str();
  };
  const auto mode = [](BinlogChangeLogMode value) {
    return Configuration().Set(Configs::BINLOG_CHANGE_LOG_MODE, value);
  };
  EXPECT_EQ(printed({"id"}, {}), "+U[1, 2]\n");
  EXPECT_EQ(printed({}, {}), "-U[1, 1]\n+U[1, 2]\n");
  EXPECT_EQ(printed({"id"}, mode(BinlogChangeLogMode::kAll)), "-U[1, 1]\n+U[1, 2]\n");
  EXPECT_EQ(printed({"id"}, mode(BinlogChangeLogMode::kAllAsAppendOnly)), "+I[1, 1]\n");
}

TEST_F(OptionEffects, EachCachePolicyKeepsWhatItSays) {
  const auto seen = [&](const char* policy) {
    return SeenAfterChange(Config("teams"), CacheConfig::CreateCacheConfig({}, policy));
  };
  EXPECT_THAT(seen("NONE"), ElementsAre("'new'", "'new'", "'added'"));
  EXPECT_THAT(seen("LRU"), ElementsAre("'red'", "'new'", "NULL"));
  EXPECT_THAT(seen("ALL"), ElementsAre("'red'", "'blue'", "NULL"));
}

TEST_F(OptionEffects, ACacheObeysItsOwnConfigurationAndNotItsReaders) {
  const auto seen = [&](const Configuration& config) {
    return SeenAfterChange(Config("teams").Set(Configs::CACHE, CachePolicy::kAll),
                           CacheConfig::CreateCacheConfig(config, "LRU"));
  };
  EXPECT_THAT(seen(Configuration().Set(Configs::CACHE, CachePolicy::kNone)),
              ElementsAre("'new'", "'new'", "'added'"));
  EXPECT_THAT(seen(Configuration().Set(Configs::CACHE_TTL_MS, 0)),
              ElementsAre("'new'", "'new'", "'added'"));
  EXPECT_THAT(seen(Configuration().Set(Configs::CACHE_EMPTY, false)),
              ElementsAre("'red'", "'new'", "'added'"));
}

TEST_F(OptionEffects, AWholeTableMustFitItsCacheAndGivesOnlyTheFunctionsColumns) {
  const auto join = [&](int64_t rows) {
    const auto cache =
        CacheConfig::CreateCacheConfig(Configuration().Set(Configs::CACHE_SIZE, rows), "ALL");
    return Printed(env, env.FromData(Users(), {{7, 2}}).Lookup(NameOfTeam(Config("teams"), cache)));
  };
  EXPECT_THAT(join(2), ElementsAre("+I[7, 2, 'blue']"));
  EXPECT_FAILS(kSetup, join(1));
}

TEST_F(OptionEffects, OnlyTheAsyncFunctionAsksOnSeveralConnections) {
  const auto sessions = [&](std::string_view condition) {
    return Sql(fmt::format("SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
                           "AND backend_type = 'client backend' AND {}",
                           condition))
        .size();
  };
  // The pool keeps each connection that has asked.
  const auto connections = [&](const HologresLookupFunction& function, size_t at_once) {
    Mirror mirror;
    env.FromData(Users(), {{1, 1}, {2, 2}, {3, 3}, {4, 4}}).Lookup(function).AddSink(mirror.Sink());
    const Session locker(database.uri());
    locker.Run("BEGIN; LOCK teams");
    JobClient job = env.ExecuteAsync();
    EXPECT_TRUE(Eventually([&] { return sessions("wait_event_type = 'Lock'") >= at_once; }));
    locker.Run("COMMIT");
    EXPECT_TRUE(job.Wait(kPatience));
    EXPECT_THAT(mirror.rows(), ElementsAre("[1, 1, 'red']", "[2, 2, 'blue']"));
    return sessions("application_name = 'tailrace'");
  };
  const Configuration config =
      Config("teams").Set(Configs::CONNECTION_POOL_SIZE, 3).Set(Configs::LOOKUP_BATCH_SIZE, 1);
  const auto none = CacheConfig::CreateCacheConfig({}, "NONE");
  EXPECT_EQ(connections(NameOfTeam(config, none), 1), 1);
  EXPECT_EQ(connections(NameOfTeam<HologresAsyncLookupFunction>(config, none), 3), 3);
}

TEST_F(OptionEffects, ASinkObeysItsOwnParametersAndItsWriters) {
  const auto write = [&](const Configuration& of_sink, const Configuration& of_writer) {
    Sql("TRUNCATE users; INSERT INTO users VALUES (1, 1)");
    const HologresConnectionParam param(of_writer);
    const auto writer =
        HologresJDBCWriter::CreateRowDataWriter(param, Users(), HologresTableSchema::Get(param));
    env.FromData(Users(), {{1, 2}})
        .AddSink(HologresSinkFunction(HologresConnectionParam(of_sink), writer));
    env.Execute();
    return Sql("SELECT team FROM users");
  };
  const Configuration ignoring =
      Config("users").Set(Configs::ON_CONFLICT_ACTION, OnConflictAction::kInsertOrIgnore);
  EXPECT_THAT(write(Config("users"), Config("users")), ElementsAre("2"));
  EXPECT_THAT(write(ignoring, Config("users")), ElementsAre("1"));
  EXPECT_THAT(write(Config("users"), ignoring), ElementsAre("1"));
}

// A job flushes whenever its source goes quiet. A host decides that for itself, so to these
// writers the source is always busy.
TEST_F(OptionEffects, ARowWaitsForOthersUnlessAnOptionSendsItOn) {
  const auto writer_with_row = [&](int64_t id, const Configuration& config) {
    auto writer = hosting::OpenWriter({{"hologres", config.options(), {IdAndValue()}}}, {});
    ArrowArray rows{};
    Publish(ToBatch(Inserts(id, 1))).ExportTo(&rows, nullptr);
    writer->Write(&rows, {});
    return writer;
  };
  const auto patient = [&] {
    return Config("t").Set(Configs::INSERT_FLUSH_INTERVAL_MS, 3'600'000);
  };
  Sql("CREATE TABLE t (id int8 PRIMARY KEY, value int8)");
  const auto waiting = writer_with_row(0, patient());
  for (const Configuration& config : {patient().Set(Configs::INSERT_FLUSH_INTERVAL_MS, 50),
                                      patient().Set(Configs::AGGRESSIVE_FLUSH, true),
                                      patient().Set(Configs::INSERT_BATCH_TOTAL_BYTE_SIZE, 1)}) {
    const auto writer = writer_with_row(1, config);
    EXPECT_TRUE(Eventually([&] { return !Sql("SELECT id FROM t").empty(); }));
    EXPECT_THAT(Sql("DELETE FROM t RETURNING id"), ElementsAre("1"));
  }
  waiting->Flush();
  EXPECT_TRUE(Eventually([&] { return Sql("SELECT id FROM t") == Names{"0"}; }));
}

}  // namespace
}  // namespace tailrace::test
