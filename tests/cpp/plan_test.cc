#include <array>
#include <random>

#include "support/fake_source.h"
#include "support/results.h"
#include "tailrace/functions.h"

namespace tailrace::test {
namespace {

FakeFrame Table() { return FakeFrame({{Play({Inserts(0, 6)})}}); }

FakeFrame Stream(ChangeMode mode, std::vector<Changes> batches = {}, Names event_columns = {}) {
  return FakeFrame({{Play(std::move(batches))}, false, mode, std::move(event_columns)});
}

/// What the plan asks of its source.
std::string RequestOf(const DataFrame& frame) {
  const std::string plan = frame.Explain();
  const size_t begin = plan.find("Read ") + 5;
  return plan.substr(begin, plan.rfind("  [") - begin);
}

TEST(Plan, OnlyTheColumnsThatAreUsedAreRead) {
  EXPECT_EQ(RequestOf(Table()), "id, value");
  EXPECT_EQ(RequestOf(Table().Select({Col("value"), Col("id")}).Select({Col("id")})), "id");
  EXPECT_EQ(RequestOf(Table().Filter(Col("value") > 1).Select({Col("id")})),
            "id, value where (value > 1)");
}

TEST(Plan, RowsAreCountedEvenIfNoColumnIsRead) {
  const DataFrame sevens = Table().Limit(4).Select({Expression(7).Alias("n")});
  EXPECT_EQ(RequestOf(sevens), " limit 4 peek");
  EXPECT_EQ(Collect(sevens.Execute()), Changes(4, {kInsert, 7, 7}));
}

TEST(Plan, FiltersReachTheSourceAsConjunctsInItsOwnNames) {
  const DataFrame swapped = Table().Select({Col("value").Alias("id"), Col("id").Alias("value")});
  EXPECT_EQ(RequestOf(swapped.Filter(Col("id") > 1 && Col("value") < 4)),
            "id, value where (value > 1) where (id < 4)");
}

TEST(Plan, FiltersThatTheSourceIgnoresAreStillApplied) {
  EXPECT_EQ(Collect(Table().Filter(Col("id") > 1).Filter(Col("value") < 4).Execute()),
            Inserts(2, 2));
}

TEST(Plan, ALimitReachesOnlyABoundedSourceAndStopsLaterFilters) {
  EXPECT_EQ(RequestOf(Table().Filter(Col("id") > 1).Limit(2)),
            "id, value where (id > 1) limit 2 peek");
  EXPECT_EQ(RequestOf(Stream(ChangeMode::kInsertOnly).Limit(2)), "id, value peek");
  const DataFrame filtered_later = Table().Limit(3).Filter(Col("id") > 1).Limit(2);
  EXPECT_EQ(RequestOf(filtered_later), "id, value limit 3 peek");
  EXPECT_EQ(Collect(filtered_later.Execute()), Inserts(2, 1));
}

TEST(Plan, ASharedSourceIsLimitedOnlyIfItsReadersFilterAlike) {
  const FakeFrame table = Table();
  const DataFrame twice = table.Filter(Col("id") > 1).Filter(Col("id") > 1).Limit(2);
  const DataFrame fewer = table.Filter(Col("id") > 1).Filter(Col("value") > 3).Limit(2);
  const DataFrame same = table.Filter(Col("value") > 3 && Col("id") > 1).Limit(1);
  EXPECT_THAT(twice.UnionAll(fewer).Explain(), testing::Not(testing::HasSubstr("limit 2")));
  EXPECT_THAT(fewer.UnionAll(twice).Explain(), testing::Not(testing::HasSubstr("limit 2")));
  EXPECT_THAT(fewer.UnionAll(same).Explain(), testing::HasSubstr("limit 2"));
}

TEST(Plan, ABatchGivesOneNetChangeForEachGroup) {
  const Changes first = {{kInsert, 1, 10}, {kInsert, 2, 20}, {kInsert, 1, 5}};
  const Changes second = {{kDelete, 1, 10}, {kInsert, 3, 1}, {kDelete, 2, 20}, {kInsert, 1, 7},
                          {kInsert, 2, 20}, {kDelete, 3, 1}, {kInsert, 1, 1}};
  const FakeFrame changes({.splits = {Play({first, second})},
                           .bounded = false,
                           .mode = ChangeMode::kRetract,
                           .caps_batches = true});  // Or the two could be merged.
  ResultStream stream =
      changes.Aggregate({Col("id")}, {fn::Sum(Col("value")).Alias("value")}).Execute();
  EXPECT_EQ(
      Take(stream, 4),
      (Changes{{kInsert, 2, 20}, {kInsert, 1, 15}, {kUpdateBefore, 1, 15}, {kUpdateAfter, 1, 13}}));
}

TEST(Plan, ALimitOnChangesReadsWhatIdentifiesARow) {
  const auto request = [](const DataFrame& stream, const char* column) {
    return RequestOf(stream.Limit(1).Select({Col(column)}));
  };
  EXPECT_EQ(request(Stream(ChangeMode::kRetract), "id"), "id, value peek");
  EXPECT_EQ(request(Stream(ChangeMode::kRetract, {}, {"value"}), "id"), "id peek");
  EXPECT_EQ(request(Stream(ChangeMode::kUpsert), "id"), "id peek");
  EXPECT_EQ(request(Stream(ChangeMode::kUpsert), "value"), "id, value peek");
}

TEST(Plan, ChangeModesPassThroughAllButALimit) {
  for (const auto mode : {ChangeMode::kInsertOnly, ChangeMode::kRetract, ChangeMode::kUpsert}) {
    const DataFrame frame = Stream(mode).Filter(Col("value") > 0).Select({Col("id")});
    EXPECT_EQ(frame.change_mode(), mode);
    EXPECT_FALSE(frame.is_bounded());
    EXPECT_EQ(frame.Limit(1).change_mode(), ChangeMode::kInsertOnly);
    EXPECT_TRUE(frame.Limit(1).is_bounded());
  }
}

TEST(Plan, AnUpsertKeyMayBeRenamedButNotLost) {
  const FakeFrame upserts = Stream(ChangeMode::kUpsert);
  EXPECT_THAT(upserts.Select({Col("id").Alias("k")}).Explain(), testing::HasSubstr("-D by k]"));
  EXPECT_FAILS(kInvalidArgument, upserts.Select({Col("value").Alias("id")}).Explain());
  EXPECT_FAILS(kInvalidArgument, upserts.Select({(Col("id") > 1).Alias("id")}).Explain());
  EXPECT_FAILS(kInvalidArgument, upserts.Select({Col("value")}).Limit(1).Explain());
}

TEST(Plan, WhatCannotBeRightIsRefusedBeforeAnyRead) {
  EXPECT_FAILS(kInvalidArgument, Table().Select({}));
  EXPECT_FAILS(kInvalidArgument, Table().Select({Col("missing")}));
  EXPECT_FAILS(kInvalidArgument, Table().Select({Col("id"), Col("id")}));
  EXPECT_FAILS(kInvalidArgument, Table().Limit(-1));
  EXPECT_FAILS(kInvalidType, Table().Filter(Col("id")));
  EXPECT_FAILS(kInvalidType, Table().Filter(Col("id") == "1"));
  const Options batch{{"execution.runtime-mode", "batch"}};
  EXPECT_FAILS(kInvalidArgument, Stream(ChangeMode::kRetract).Execute(batch));
  EXPECT_NO_THROW(Stream(ChangeMode::kRetract).Limit(1).Explain(batch));
}

TEST(Filter, AnUpsertThatFailsBecomesADelete) {
  const Changes input{{kInsert, 1, 0},
                      {kInsert, 2, 9},
                      {kUpdateAfter, 2, 0},
                      {kUpdateAfter, 1, 9},
                      {kDelete, 1, {}}};
  ResultStream stream = Stream(ChangeMode::kUpsert, {input}).Filter(Col("value") > 5).Execute();
  EXPECT_EQ(Take(stream, 4),
            (Changes{{kInsert, 2, 9}, {kDelete, 2, 0}, {kUpdateAfter, 1, 9}, {kDelete, 1, {}}}));
}

TEST(FoldingLimit, ARetractionMatchesItsRowWhateverItsEventColumnsSay) {
  const Changes input{{kInsert, 1, 100}, {kDelete, 1, 101}, {kInsert, 2, 102}, {kInsert, 3, 103}};
  const DataFrame renamed = Stream(ChangeMode::kRetract, {input}, {"value"})
                                .Select({Col("id"), Col("value").Alias("position")});
  EXPECT_EQ(Collect(renamed.Limit(2).Execute()), (Changes{{kInsert, 2, 102}, {kInsert, 3, 103}}));
}

struct History {
  std::vector<Changes> batches{1};
  Changes live;
};

/// Changes churn among few keys for long enough to force compactions, with duplicates, NULLs and
/// retractions of rows that were never added. New keys then come until `count` rows are live.
History RandomHistory(int seed, bool upserts, int64_t count) {
  std::mt19937 random(seed);
  const auto below = [&](int bound) { return static_cast<int64_t>(random() % bound); };
  const std::array kinds{kInsert, kUpdateAfter, kDelete,
                         kDelete, kDelete,      upserts ? kDelete : kUpdateBefore};
  const int64_t churn = below(4000);
  History history;
  auto& [batches, live] = history;
  for (int64_t n = 0; std::ssize(live) < count; ++n) {
    Change change{kinds.at(below(n < churn ? 6 : 2)), n < churn ? below(12) : n, below(3)};
    if (change.value == 0) change.value.reset();
    Apply(change, upserts, live);
    if (n > 0 && below(100) == 0) batches.emplace_back();
    batches.back().push_back(change);
  }
  return history;
}

TEST(FoldingLimit, GivesTheRowsThatAreLiveWhenAModelFirstHasEnough) {
  for (int seed = 0; seed < 40; ++seed) {
    const bool upserts = seed % 2 == 0;
    const int64_t limit = 1 + (2 * seed);
    auto [batches, live] = RandomHistory(seed, upserts, limit);
    batches.back().push_back({kDelete, live.back().id, live.back().value});  // Comes too late.
    const FakeFrame frame = Stream(upserts ? ChangeMode::kUpsert : ChangeMode::kRetract, batches);
    ASSERT_EQ(Sorted(Collect(frame.Limit(limit).Execute())), Sorted(live)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tailrace::test
