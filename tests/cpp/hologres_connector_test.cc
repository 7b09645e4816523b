#include <fmt/format.h>

#include <cstdlib>

#include "support/checks.h"
#include "support/database.h"
#include "support/sinks.h"

namespace tailrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using Configs = HologresConfigs;

/// On PostgreSQL, and with true on the Hologres sandbox.
class Connector : public testing::TestWithParam<bool> {
 protected:
  Connector() {
    Create("users", "id bigint PRIMARY KEY, name text, team int");
    Create("teams", "team int PRIMARY KEY, name text");
    Create("result", "id bigint PRIMARY KEY, name text, team int");
    Sql("INSERT INTO users VALUES (1, 'Ada', 1), (2, 'n/a', 1), (3, 'Cy', 2), (4, '', 9);"
        "INSERT INTO teams VALUES (1, 'red'), (2, 'blue')");
  }

  static TableSchema Users(Names key = {"id"}) {
    return TableSchema(
        {{"id", DataType::Int64()}, {"name", DataType::String()}, {"team", DataType::Int32()}},
        std::move(key));
  }

  Configuration Config(const std::string& table) const {
    return Configuration().Set(Configs::URI, database_.uri()).Set(Configs::TABLE, table);
  }

  Configuration Bulk() const { return Config("users").Set(Configs::BINLOG, false); }

  template <typename... Rest>
  DataStream Read(const Configuration& config, const TableSchema& schema, StartupMode mode,
                  const Rest&... rest) const {
    return env.FromSource({HologresConnectionParam(config), schema, config, mode, rest...},
                          WatermarkStrategy::NoWatermarks(), "users");
  }

  template <typename Function = HologresLookupFunction>
  Function Lookup(const Configuration& config, const Names& keys, std::string_view cache = "NONE",
                  bool has_primary_key = true) const {
    const HologresConnectionParam param(config);
    const auto table = HologresTableSchema::Get(param);
    const TableSchema schema(table.fields());
    return {"dim",
            schema,
            keys,
            CacheConfig::CreateCacheConfig(config, cache).cache_strategy(),
            HologresJDBCReader::CreateTableReader(param, schema, keys, table),
            has_primary_key};
  }

  HologresSinkFunction Result(const TableSchema& schema,
                              const std::vector<int>& targets = {}) const {
    const HologresConnectionParam param(Config("result"));
    return {param, HologresJDBCWriter::CreateRowDataWriter(
                       param, schema, HologresTableSchema::Get(param), targets)};
  }

  Names Sql(const std::string& sql) const { return database_.Run(sql); }
  Names Run(const DataStream& stream) const { return Printed(env, stream); }

  const StreamExecutionEnvironment env = StreamExecutionEnvironment::GetExecutionEnvironment();

 private:
  static std::string Server() {
    if (!GetParam()) return "";
    const char* const server = std::getenv("TAILRACE_SANDBOX_4_0");  // NOLINT(*-mt-unsafe)
    if (server == nullptr) throw std::runtime_error("Run this through scripts/test.");
    return server;
  }

  void Create(std::string_view table, std::string_view columns) const {
    Sql(fmt::format("CREATE TABLE {} ({})", table, columns) +
        (GetParam() ? " WITH (binlog_level = 'replica', orientation = 'row', shard_count = 1)"
                    : fmt::format("; ALTER TABLE {} REPLICA IDENTITY FULL", table)));
  }

  Database database_{Server()};
};

INSTANTIATE_TEST_SUITE_P(DataStream, Connector, testing::Bool(),
                         [](const auto& one) { return one.param ? "Hologres" : "PostgreSQL"; });

TEST_P(Connector, ThePredicateAndTheLimitHoldForRowsAndChangesAlike) {
  std::ostringstream out;
  Read(Config("users"), Users({}), StartupMode::kInitial, "users", "team = 2", 4,
       std::set<std::string>{"n/a"}, Names{"hg_binlog_event_type", "table_name"})
      .Print(out, "u");
  EXPECT_THAT(env.GetExecutionPlan(), HasSubstr("filter offered to the server: (team = 2)"));
  JobClient job = env.ExecuteAsync();
  job.WaitUntilStarted();
  for (const char* change :
       {"UPDATE users SET name = 'Al' WHERE id = 1", "UPDATE users SET team = 2 WHERE id = 2",
        "DELETE FROM users WHERE id = 2", "UPDATE users SET name = 'Di' WHERE id = 3",
        "DELETE FROM users"}) {
    Sql(change);
  }
  ASSERT_TRUE(job.Wait(kPatience));
  EXPECT_EQ(out.str(),
            "u> +I[3, 'Cy', 2, 5, 'users']\n"
            "u> +U[2, NULL, 2, 7, 'users']\n"
            "u> -D[2, NULL, 2, 2, 'users']\n"
            "u> -U[3, 'Cy', 2, 3, 'users']\n"
            "u> +U[3, 'Di', 2, 7, 'users']\n");
}

TEST_P(Connector, AScanReadsListedTextsAsNullAfterItsPredicate) {
  EXPECT_THAT(Run(Read(Bulk(), Users(), StartupMode::kInitial, "", "name < 'B' OR name = 'n/a'", -1,
                       std::set<std::string>{"", "n/a"})),
              UnorderedElementsAre("+I[1, 'Ada', 1]", "+I[2, NULL, 1]", "+I[4, NULL, 9]"));
  EXPECT_EQ(Run(Read(Bulk(), Users(), StartupMode::kInitial, "", "", 3)).size(), 3);
  EXPECT_EQ(Run(Read(Config("users"), Users(), StartupMode::kInitial, "", "", 0)).size(), 0);
}

TEST_P(Connector, TheStartupModeSkipsTheSnapshot) {
  Mirror mirror;
  Read(Config("users"), Users(), StartupMode::kLatestOffset, "", "", 1).AddSink(mirror.Sink());
  JobClient job = env.ExecuteAsync();
  job.WaitUntilStarted();
  Sql("UPDATE users SET team = 0 WHERE id = 3");
  ASSERT_TRUE(job.Wait(kPatience));
  EXPECT_THAT(mirror.rows(), ElementsAre("[3, 'Cy', 0]"));
}

TEST_P(Connector, EachCacheAndBothFunctionsGiveTheSameJoin) {
  for (const std::string cache : {"none", "LRU", "ALL"}) {
    const auto sync = Lookup(Config("teams"), {"team"}, cache);
    const auto async = Lookup<HologresAsyncLookupFunction>(Config("teams"), {"team"}, cache);
    const DataStream users = Read(Bulk(), Users(), StartupMode::kInitial, "", "id > 2");
    EXPECT_THAT(Run(users.Lookup(sync)), ElementsAre("+I[3, 'Cy', 2, 'blue']"));
    const DataStream left = users.Lookup(async, {}, JoinType::kLeft);
    EXPECT_EQ(left.schema().back().name, "dim.name");
    EXPECT_THAT(Run(left), UnorderedElementsAre("+I[3, 'Cy', 2, 'blue']", "+I[4, '', 9, NULL]"));

    const auto other = StreamExecutionEnvironment::GetExecutionEnvironment();
    other.FromData(Users(), {}).Lookup(sync).Print();
    EXPECT_THAT(other.GetExecutionPlan(), HasSubstr("cache: " + cache));
  }
}

TEST_P(Connector, AKeyMayHaveAnotherNameAndSeveralMatches) {
  const auto members = Lookup(Config("users"), {"team"}, "NONE", /*has_primary_key=*/false);
  const auto wanted = env.FromData(TableSchema({{"id", DataType::Int32()}}), {{1}});
  EXPECT_THAT(Run(wanted.Lookup(members, {"id"})),
              UnorderedElementsAre("+I[1, 1, 'Ada', 1]", "+I[1, 2, 'n/a', 1]"));
}

TEST_P(Connector, TargetColumnsLeaveTheOthersAlone) {
  Sql("INSERT INTO result VALUES (1, 'kept', 0)");
  env.FromData(Users(), {{1, "lost", 7}, {2, "lost", 8}}).AddSink(Result(Users(), {2, 0}));
  env.Execute();
  EXPECT_THAT(Sql("SELECT concat_ws(' ', id, name, team) FROM result ORDER BY id"),
              ElementsAre("1 kept 7", "2 8"));
}

TEST_P(Connector, ATableIsKeptInStepThroughFunctionsAndALookup) {
  for (const auto mode : {BinlogChangeLogMode::kAll, BinlogChangeLogMode::kUpsert}) {
    Sql("DELETE FROM result");
    const DataStream joined =
        Read(Config("users").Set(Configs::BINLOG_CHANGE_LOG_MODE, mode), Users(),
             StartupMode::kInitial)
            .Filter([](RowData row) { return !row.GetString("name").starts_with('n'); })
            .Lookup(Lookup(Config("teams"), {"team"}, "LRU"));
    const auto label = [](RowData row) {
      return fmt::format("{} {}", row.GetString("name"), row.GetString("dim.name"));
    };
    // In one mode the stream keeps its key, and in the other a function makes the table's.
    const Schema name{{"name", DataType::String()}};
    const DataStream mapped =
        mode == BinlogChangeLogMode::kAll
            ? joined.Map({"id", "team"}, name, [&](RowData row) { return Values{label(row)}; })
            : joined.Map({"team"}, {name[0], {"id", DataType::Int64()}},
                         [&](RowData row) { return Values{label(row), row.GetInt("id")}; });
    mapped.AddSink(Result(Users()));
    JobClient job = env.ExecuteAsync();
    job.WaitUntilStarted();
    for (const char* change :
         {"INSERT INTO users VALUES (5, 'Eve', 2), (6, 'Flo', 1), (7, 'Gus', 1)",
          "UPDATE users SET name = 'none' WHERE id = 5", "UPDATE users SET id = 8 WHERE id = 6",
          "UPDATE users SET team = 9 WHERE id = 7", "DELETE FROM users WHERE id > 4"}) {
      Sql(change);
      EXPECT_TRUE(Eventually([&] {
        return job.Wait(std::chrono::milliseconds(10)) ||
               Sql("SELECT id, name, team FROM result ORDER BY id") ==
                   Sql("SELECT id, u.name || ' ' || t.name, team FROM users u JOIN teams t USING "
                       "(team) WHERE u.name NOT LIKE 'n%' ORDER BY id");
      })) << change;
    }
  }
}

TEST_P(Connector, ASourceRefusesArgumentsThatCannotAllHold) {
  using enum StartupMode;
  const Configuration config = Config("users");
  const std::set<std::string> none;
  EXPECT_FAILS(kInvalidArgument, Read(config, Users(), kInitial, "teams"));
  EXPECT_FAILS(kInvalidArgument, Read(config, Users(), kTimestamp));
  EXPECT_FAILS(kInvalidArgument, Read(config, Users(), kInitial, "", "age > 1"));
  EXPECT_FAILS(kInvalidArgument, Read(config, Users(), kInitial, "", "", -2));
  EXPECT_FAILS(kInvalidArgument, Read(config, Users(), kInitial, "", "", -1, none, Names{"lsn"}));
  EXPECT_FAILS(kInvalidArgument, Read(Bulk(), Users(), kLatestOffset));
  EXPECT_FAILS(kInvalidArgument,
               Read(Config("users").SetString("binlog", "true"), Users(), kInitial));
  EXPECT_FAILS(kInvalidArgument, Read(Config("users").Set(Configs::BINLOG_STARTUP_MODE, kInitial),
                                      Users(), kLatestOffset));
  EXPECT_FAILS(kInvalidArgument, HologresBinlogSource(HologresConnectionParam(config), Users(),
                                                      Config("teams"), kInitial));
}

TEST_P(Connector, LookupsAndSinksRefuseWhatTheirTablesContradict) {
  EXPECT_FAILS(kNotFound, Lookup(Config("missing"), {"id"}));
  EXPECT_FAILS(kInvalidArgument, Lookup(Config("users"), {"team"}));
  EXPECT_FAILS(kInvalidArgument, Lookup(Config("users"), {"id"}, "FIFO"));
  EXPECT_FAILS(kInvalidArgument, Lookup(Config("users").Set(Configs::LOOKUP_ASYNC, true), {"id"}));
  EXPECT_FAILS(kInvalidArgument, Result(Users(), {3}));
  EXPECT_FAILS(kInvalidArgument, Result(Users(), {1}));
  EXPECT_FAILS(kSchema, Result(TableSchema({{"age", DataType::Int32()}})));
  EXPECT_FAILS(kInvalidArgument,
               HologresJDBCWriter::CreateRowDataWriter(
                   HologresConnectionParam(Config("result")), Users(),
                   HologresTableSchema::Get(HologresConnectionParam(Config("users")))));

  const DataStream nameless = env.FromData(Users(), {{1, {}, 1}});
  EXPECT_FAILS(kInvalidType, nameless.AddSink(Result(TableSchema({{"id", DataType::Int32()}}))));
  nameless.AddSink(
      Result(TableSchema({{"id", DataType::Int64()}, {"name", DataType::String().NotNull()}})));
  EXPECT_FAILS(kData, env.Execute());
}

}  // namespace
}  // namespace tailrace::test
