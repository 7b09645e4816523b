#include "tailrace/udf.h"

#include "support/fake_source.h"
#include "support/results.h"

namespace tailrace::test {
namespace {

const UdfOptions kTwice{.name = "twice", .result = DataType::Int64()};

void Twice(const RowBatch& arguments, Collector& results) {
  for (const RowData row : arguments) results.Collect({2 * row.GetInt(0)});
}

TEST(Udf, CallsNestAndStandInFilters) {
  const Udf twice(kTwice, Twice);
  const DataFrame frame = FakeFrame({{Play({Inserts(0, 4)})}})
                              .Filter(twice({Col("id")}) > 2)
                              .WithColumns({twice({twice({Col("value")})}).Alias("value")});
  EXPECT_EQ(Collect(frame.Execute()), (Changes{{kInsert, 2, 8}, {kInsert, 3, 12}}));
}

TEST(Udf, MapGivesTheFieldsOfItsResult) {
  const Udf swap({.name = "swap", .result = DataType::Struct(IdAndValue())},
                 [](const RowBatch& rows, Collector& out) {
                   for (const RowData row : rows) out.Collect({row.Get("value"), row.Get("id")});
                 });
  const FakeFrame frame({{Play({{{kInsert, 1, 10}}})}});
  EXPECT_EQ(Collect(frame.Map(swap).Execute()), (Changes{{kInsert, 10, 1}}));
  EXPECT_FAILS(kInvalidType, frame.Map(Udf(kTwice, Twice)));
}

TEST(Udf, AJobsThreadsShareOneBodyAndDropItAsTheyEnd) {
  const auto token = std::make_shared<int>(0);
  const Udf twice(kTwice, [&](const std::stop_token& /*stop*/) -> Udf::Body {
    ++*token;
    return [token](const RowBatch& rows, Collector& out) { Twice(rows, out); };
  });
  const DataFrame frame = FakeFrame({{Play({Inserts(0, 50)}), Play({Inserts(50, 50)})}})
                              .Select({Col("id"), twice({Col("id")})});
  EXPECT_EQ(Collect(frame.Execute({{"parallelism.default", "2"}})).size(), 100);
  EXPECT_EQ(*token, 1);
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Udf, AFailureOrAMissingResultStopsTheJob) {
  const auto run = [](Udf::Body body) {
    const Udf function(kTwice, std::move(body));
    Collect(FakeFrame({{Play({Inserts(0, 4)})}}).Select({Col("id"), function({})}).Execute());
  };
  EXPECT_THROW(run([](const RowBatch&, Collector&) { throw std::range_error("mine"); }),
               std::range_error);
  EXPECT_FAILS(kInvalidArgument, run([](const RowBatch&, Collector& out) { out.Collect({1}); }));
}

}  // namespace
}  // namespace tailrace::test
