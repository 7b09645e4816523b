#include <arrow/c/abi.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <random>
#include <sstream>

#include "support/checks.h"
#include "support/sinks.h"
#include "tailrace/functions.h"
#include "tailrace/udf.h"

namespace tailrace::test {
namespace {

using enum RowKind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Env = StreamExecutionEnvironment;

struct Oops : std::exception {};

TableSchema IdAndValue() {
  return TableSchema({{"id", DataType::Int64()}, {"value", DataType::Int64()}}, {"id"});
}

Schema OneInteger(std::string name) { return {{std::move(name), DataType::Int64()}}; }

class DataStreams : public testing::Test {
 protected:
  DataStream Three() const { return env.FromData(IdAndValue(), {{1, 10}, {2, {}}, {3, 30}}); }

  /// One row, and then silence.
  DataStream Endless() const {
    return env.AddSource(
        "endless", IdAndValue(), [first = true](Collector& out, auto, const auto& stop) mutable {
          std::exchange(first, false) ? out.Collect({1, 10}) : Sleep(kForever, stop);
          return true;
        });
  }

  DataStream Once(ChangeMode mode, const std::function<void(Collector&)>& collect) const {
    return env.AddSource("once", IdAndValue(),
                         [collect](Collector& out, auto, auto&) {
                           collect(out);
                           return false;
                         },
                         {mode});
  }

  Names Run(const DataStream& stream) const { return Printed(env, stream); }

  const Env env = Env::GetExecutionEnvironment();
};

TEST(Configuration, TypedValuesAreSpelledAsTheOptionsTakeThem) {
  Configuration config;
  config.Set(HologresConfigs::BINLOG, false)
      .Set(HologresConfigs::CACHE, CachePolicy::kNone)
      .Set(HologresConfigs::DELETE_STRATEGY, DeleteStrategy::kDeleteRowOnPk)
      .Set(HologresConfigs::CACHE_SIZE, 1)
      .SetString(HologresConfigs::CACHE_SIZE, "7");
  EXPECT_EQ(config.options(), (Options{{"source.binlog", "false"},
                                       {"cache", "None"},
                                       {"sink.delete-strategy", "DELETE_ROW_ON_PK"},
                                       {"cacheSize", "7"}}));
  EXPECT_FAILS(kInvalidArgument, Env::GetExecutionEnvironment(config));
}

TEST_F(DataStreams, AJobWithCheckpointsRefusesWhatCouldNotResumeExactly) {
  const std::string folder = testing::TempDir() + "datastream-" + std::to_string(getpid());
  const auto run = [&](const char* mode, const auto& build) {
    std::filesystem::remove_all(folder);
    Configuration config;
    config.SetString("execution.checkpointing.dir", folder)
        .SetString("execution.checkpointing.mode", mode);
    const Env own = Env::GetExecutionEnvironment(config);
    build(own);
    own.Execute();
  };
  const auto one_row = [](const Env& own) { return own.FromData(IdAndValue(), {{1, 10}}); };
  Mirror keyed;
  Mirror keyless;
  const auto to_keyless = [&](const Env& own) { one_row(own).AddSink(keyless.Sink()); };
  EXPECT_FAILS(kUnsupported, run("EXACTLY_ONCE", to_keyless));
  EXPECT_FAILS(kUnsupported, run("AT_LEAST_ONCE", [&](const Env& own) {
                 own.AddSource("none", IdAndValue(), [](auto&, auto, auto&) { return false; })
                     .AddSink(keyed.Sink({"id"}));
               }));

  std::ostringstream printed;
  run("AT_LEAST_ONCE", to_keyless);
  run("EXACTLY_ONCE", [&](const Env& own) {
    one_row(own).AddSink(keyed.Sink({"id"}));
    one_row(own).Print(printed);
  });
  EXPECT_THAT(keyless.rows(), ElementsAre("[1, 10]"));
  EXPECT_THAT(keyed.rows(), ElementsAre("[1, 10]"));
  EXPECT_EQ(printed.str(), "+I[1, 10]\n");
  std::filesystem::remove_all(folder);
}

TEST_F(DataStreams, MapAndFilterSeeRowsByPositionAndByName) {
  const DataStream stream =
      Three()
          .Filter([](RowData row) { return !row.IsNull("value"); })
          .Map({"id"}, {{"value", DataType::String()}},
               [](RowData row) { return Values{std::string(row.GetInt(0), 'x')}; })
          .Filter(ParseSql("value <> 'x'"));
  EXPECT_THAT(Run(stream), ElementsAre("+I[3, 'xxx']"));
  EXPECT_THAT(Run(stream.Select({Col("value")})), ElementsAre("+I['xxx']"));
}

TEST_F(DataStreams, AUdfStandsInSelectAndFilter) {
  const Udf twice({.name = "twice", .result = DataType::Int64()},
                  [](const RowBatch& rows, Collector& out) {
                    for (const RowData row : rows) out.Collect({2 * row.GetInt(0)});
                  });
  const Expression doubled = twice({Col("id")});
  EXPECT_THAT(Run(Three().Filter(doubled > 4).Select({doubled})), ElementsAre("+I[6]"));
}

TEST_F(DataStreams, AFrameAggregatesAStreamsChanges) {
  const DataStream changes = Once(ChangeMode::kUpsert, [](Collector& out) {
    for (const int id : {1, 2, 3}) out.Collect({id, id * 10});
    out.Collect({1, 15}, kUpdateAfter);
    out.Collect({2, {}}, kDelete);
  });
  const DataFrame total =
      changes.ToDataFrame().Aggregate({}, {fn::Sum(Col("value")).Alias("total")});

  ResultStream results = total.Execute();
  Value last;
  while (const auto batch = results.Next()) last = batch->At(batch->num_rows() - 1, 0);
  EXPECT_EQ(last, Value(45));
  EXPECT_FAILS(kContinuity, for (auto again = total.Execute(); again.Next();){});
}

TEST_F(DataStreams, BatchesGoOutAndComeBackThroughArrow) {
  const auto echo = [](const RowBatch& rows, Collector& out) {
    ArrowArray array;
    ArrowSchema schema;
    rows.batch().ExportTo(&array, &schema);
    out.CollectArrow(&array, &schema);
  };
  const auto back_as = [&](const DataType& type) {
    return Three().MapBatches({}, {{"a", DataType::Int8()}, {"b", type}}, echo);
  };
  const auto all_but_last = [](const RowBatch& rows) {
    std::vector<bool> passes(rows.size(), true);
    passes.back() = false;
    return passes;
  };
  EXPECT_THAT(Run(back_as(DataType::Int32()).FilterBatches(all_but_last)),
              ElementsAre("+I[1, 10]", "+I[2, NULL]"));
  EXPECT_FAILS(kInvalidType, Run(back_as(DataType::String())));
  EXPECT_FAILS(kData, Run(back_as(DataType::Int64().NotNull())));
}

TEST_F(DataStreams, EveryKindOfValueComesBackAsItWasCollected) {
  const Schema schema{{"a", DataType::Bool()},
                      {"b", DataType::Int16()},
                      {"c", DataType::Float32()},
                      {"d", DataType::String()},
                      {"e", DataType::Decimal(5, 2)},
                      {"f", DataType::Binary()},
                      {"g", DataType::FixedSizeBinary(1)},
                      {"h", DataType::Date()},
                      {"i", DataType::Time(3)},
                      {"j", DataType::Timestamp(0)},
                      {"k", DataType::TimestampLtz()},
                      {"l", DataType::List(DataType::Int8())},
                      {"m", DataType::Map(DataType::String(), DataType::Int8())},
                      {"n", DataType::Struct(OneInteger("x"))}};
  const Values values{true,
                      -7,
                      0.5,
                      "é",
                      Decimal{"-1.50"},
                      Bytes{"b"},
                      Bytes{"f"},
                      Date{-1},
                      Time{2000},
                      Timestamp{-3'000'000},
                      Instant{5},
                      Values{1, {}},
                      Map{{{"k", 1}}},
                      Struct{{{"x", 2}}}};
  const auto stream = env.FromData(TableSchema(schema), {values}).Filter([&](RowData row) {
    for (int column = 0; column < row.arity(); ++column) EXPECT_EQ(row.Get(column), values[column]);
    return row.GetBool(0) && row.GetInt(1) == -7 && row.GetDouble(2) == 0.5 &&
           row.GetString(3) == "é";
  });
  EXPECT_EQ(Run(stream).size(), 1);
}

TEST_F(DataStreams, AValueThatDoesNotFitIsRefused) {
  const auto collect = [&](const DataType& type, const Value& value) {
    env.FromData(TableSchema({{"x", type}}), {Values(1, value)});
  };
  EXPECT_FAILS(kData, collect(DataType::Int8(), 128));
  EXPECT_FAILS(kData, collect(DataType::Int8().NotNull(), {}));
  EXPECT_FAILS(kData, collect(DataType::Float32(), 1e300));
  EXPECT_FAILS(kData, collect(DataType::Decimal(3, 1), Decimal{"0.25"}));
  EXPECT_FAILS(kData, collect(DataType::Decimal(3, 1), 100));
  EXPECT_FAILS(kData, collect(DataType::Timestamp(4), Timestamp{10}));
  EXPECT_FAILS(kData, collect(DataType::String(), "\xff"));
  EXPECT_FAILS(kData, collect(DataType::FixedSizeString(1), "ab"));
  EXPECT_FAILS(kData, collect(DataType::Struct(OneInteger("x")), Struct{{{"y", 2}}}));
  EXPECT_FAILS(kInvalidType, collect(DataType::Int64(), "1"));
  EXPECT_FAILS(kInvalidType, collect(DataType::TimestampLtz(), Timestamp{0}));
  EXPECT_FAILS(kInvalidArgument, env.FromData(IdAndValue(), {{1}}));
  EXPECT_FAILS(kInvalidType, Run(Once(ChangeMode::kInsertOnly, [](Collector& out) {
                 EXPECT_ANY_THROW(out.Collect({1, "caught"}));
               })));
}

TEST_F(DataStreams, AFunctionThatMisreadsOrMiscountsStopsTheJob) {
  const auto filter = [&](bool (*test)(const RowData&)) { Run(Three().Filter(test)); };
  EXPECT_FAILS(kData, filter([](const RowData& row) { return row.GetInt("value") > 0; }));
  EXPECT_FAILS(kInvalidType, filter([](const RowData& row) { return row.GetBool(0); }));
  EXPECT_FAILS(kInvalidArgument, filter([](const RowData& row) { return row.IsNull(2); }));
  EXPECT_FAILS(kInvalidArgument, filter([](const RowData& row) { return row.IsNull("nil"); }));
  EXPECT_FAILS(kInvalidArgument, Run(Three().MapBatches({}, OneInteger("x"), [](auto&, auto&) {})));
  EXPECT_FAILS(kInvalidArgument,
               Run(Three().FilterBatches([](auto&) { return std::vector<bool>(1); })));
  EXPECT_FAILS(kInvalidArgument,
               Run(Once(ChangeMode::kInsertOnly, [](auto& out) { out.Collect({1, 1}, kDelete); })));
  EXPECT_FAILS(kInvalidArgument, Run(Once(ChangeMode::kUpsert,
                                          [](auto& out) { out.Collect({1, 1}, kUpdateBefore); })));
}

TEST_F(DataStreams, AnExceptionKeepsItsTypeAndStopsTheOtherSinks) {
  struct Thrower final : SinkFunction {
    void Invoke(const RowBatch& /*rows*/, const std::stop_token& /*stop*/) override {
      throw Oops();
    }
  };
  const std::vector<std::function<void(const DataStream&)>> failures{
      [](const DataStream& rows) { rows.Filter([](RowData) -> bool { throw Oops(); }).Print(); },
      [](const DataStream& rows) { rows.AddSink(std::make_unique<Thrower>()); },
      [&](const DataStream&) { Once({}, [](Collector&) { throw Oops(); }).Print(); }};
  for (const auto& add_failure : failures) {
    Mirror other;
    const DataStream rows = Endless();
    rows.AddSink(other.Sink());
    add_failure(rows);
    EXPECT_THROW(env.Execute(), Oops);
  }
}

TEST_F(DataStreams, AnEndlessJobFlushesWhenIdleAndCanBeCancelled) {
  Mirror first;
  Mirror second;
  const DataStream rows = Endless();
  rows.AddSink(first.Sink());
  rows.AddSink(second.Sink());
  JobClient job = env.ExecuteAsync();
  EXPECT_TRUE(job.WaitUntilStarted());
  EXPECT_TRUE(Eventually([&] { return first.rows().size() == 1 && second.rows().size() == 1; }));
  EXPECT_FALSE(job.Wait(std::chrono::milliseconds(1)));
  EXPECT_EQ(job.metrics().at("sink.rows_received"), 2);
  job.Cancel();
  EXPECT_TRUE(job.Wait());
  EXPECT_FAILS(kInvalidArgument, env.Execute());
  EXPECT_FAILS(kContinuity, Run(rows));
}

TEST_F(DataStreams, AFunctionBeforeTwoSinksSeesEachRowOnce) {
  int calls = 0;
  Mirror first;
  Mirror second;
  const DataStream numbered =
      Three().Map({"id"}, OneInteger("call"), [&](RowData) { return Values{++calls}; });
  numbered.AddSink(first.Sink());
  numbered.AddSink(second.Sink());
  env.Execute();
  EXPECT_THAT(first.rows(), ElementsAre("[1, 1]", "[2, 2]", "[3, 3]"));
  EXPECT_EQ(second.rows(), first.rows());
}

TEST_F(DataStreams, AJobsOwnFunctionCanRequestItsStop) {
  std::stop_source stop;
  Endless().Filter([&](RowData) { return !stop.request_stop(); }).Print();
  env.Execute(stop.get_token());
  EXPECT_TRUE(stop.stop_requested());
}

TEST_F(DataStreams, ASlowSinkHoldsBackTheSourceThatItShares) {
  struct Stuck final : SinkFunction {
    void Invoke(const RowBatch& /*rows*/, const std::stop_token& stop) override {
      Sleep(kForever, stop);
    }
  };
  std::atomic<int> megabytes = 0;
  const auto rows = env.AddSource("flood", TableSchema({{"text", DataType::String()}}),
                                  [&](Collector& out, auto, auto&) {
                                    out.Collect({std::string(1 << 20, 'x')});
                                    return ++megabytes < 200;
                                  });
  rows.Filter(false).Print();
  rows.AddSink(std::make_unique<Stuck>());
  EXPECT_FALSE(env.ExecuteAsync().Wait(std::chrono::milliseconds(300)));
  EXPECT_LT(megabytes, 50);
}

TEST_F(DataStreams, AMapThatKeepsTheSinksKeyNeedsNoState) {
  const auto plan_for = [](const char* key) {
    const Env own = Env::GetExecutionEnvironment();
    Mirror mirror;
    own.AddSource("none", IdAndValue(), [](auto&, auto, auto&) { return false; },
                  {ChangeMode::kRetract})
        .Filter([](RowData) { return true; })
        .Map({"id"}, OneInteger("x"), [](RowData) { return Values{0}; })
        .AddSink(mirror.Sink({key}));
    return own.GetExecutionPlan();
  };
  EXPECT_THAT(plan_for("id"), Not(HasSubstr("state:")));
  EXPECT_THAT(plan_for("x"), HasSubstr("state: what it gave for each live row"));
}

/// Changes a table of a few ids at random. No two rows ever have the same value.
class History {
 public:
  History(ChangeMode mode, int seed) : upserts_(mode == ChangeMode::kUpsert), random_(seed) {}

  bool Next(Collector& out) {
    for (auto left = random_() % 8; left > 0; --left) Change(out);
    return value_ < 150;
  }

  std::map<int64_t, int64_t> table;

 private:
  void Change(Collector& out) {
    const auto id = static_cast<int64_t>(random_() % 12);
    const auto old = table.extract(id);
    if (old && random_() % 3 == 0) {
      out.Collect({id, upserts_ ? Value() : old.mapped()}, kDelete);
      return;
    }
    if (old && !upserts_) out.Collect({id, old.mapped()}, kUpdateBefore);
    out.Collect({id, table[id] = ++value_}, old ? kUpdateAfter : kInsert);
  }

  bool upserts_;
  std::mt19937 random_;
  int64_t value_ = 0;
};

TEST_F(DataStreams, SinksStayRightWhateverTheFunctionsAnswer) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const ChangeMode mode = seed % 2 == 0 ? ChangeMode::kRetract : ChangeMode::kUpsert;
    History history(mode, seed);
    const DataStream changes = env.AddSource(
        "history", IdAndValue(), [&](auto& out, auto, auto&) { return history.Next(out); }, {mode});

    // Each function answers anew on each call, and notes its first answer for a row.
    struct Branch {
      Names kept;
      Names key;
      std::map<int64_t, bool> passed = {};
      std::map<int64_t, int64_t> ticket = {};
      int64_t verdicts = 0;
      int64_t tickets = 0;
      Mirror mirror = {};
    };
    std::array<Branch, 4> branches{
        {{{"id"}, {"id"}}, {{"id"}, {"ticket"}}, {{}, {"ticket"}}, {{}, {}}}};
    for (Branch& one : branches) {
      changes
          .Filter([&](RowData row) {
            const bool passes = ++one.verdicts % 3 != 0;
            one.passed.emplace(row.GetInt("value"), passes);
            return passes;
          })
          .Map(one.kept, OneInteger("ticket"),
               [&](RowData row) {
                 one.ticket.emplace(row.GetInt("value"), ++one.tickets);
                 return Values{one.tickets};
               })
          .AddSink(one.mirror.Sink(one.key));
    }
    env.Execute();

    for (const Branch& one : branches) {
      Names expected;
      for (const auto& [id, value] : history.table) {
        if (!one.passed.at(value)) continue;
        const int64_t ticket = one.ticket.at(value);
        expected.push_back(ToString(one.kept.empty() ? Values{ticket} : Values{id, ticket}));
      }
      EXPECT_THAT(one.mirror.rows(), testing::UnorderedElementsAreArray(expected));
    }
  }
}

}  // namespace
}  // namespace tailrace::test
