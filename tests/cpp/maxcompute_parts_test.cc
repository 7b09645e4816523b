#include <arrow/array.h>
#include <arrow/json/from_string.h>

#include <atomic>
#include <latch>

#include "core/arrow_bridge.h"
#include "core/calendar.h"
#include "maxcompute/blacklist.h"
#include "maxcompute/client/signing.h"
#include "maxcompute/client/workers.h"
#include "maxcompute/codec/convert.h"
#include "maxcompute/partition_spec.h"
#include "support/checks.h"

namespace tailrace::maxcompute {
namespace {

std::string Inferred(const std::string& type) {
  return InferType({"c", StoredType::Parse(type)}).ToString();
}

TEST(StoredType, IsParsedWhateverItsCaseAndSpaces) {
  EXPECT_EQ(Inferred("MAP< String , array<DECIMAL(9, 3)> >"), "map(string(), list(decimal(9, 3)))");
  EXPECT_EQ(Inferred("struct<`a:``b`:int, c:decimal>"),
            "struct({'a:`b': int32(), 'c': decimal(38, 18)})");
  EXPECT_EQ(Inferred("vector(float,32)"), "list(float32())");
  std::string deep = "int";
  for (int i = 0; i < 100; ++i) deep.insert(0, "array<") += '>';
  for (const std::string& type : Names{"", "blob", "array<blob>", "map<int>", "int>", "varchar",
                                       "decimal(2,3)", "struct<`a:int>", deep}) {
    EXPECT_FAILS(kUnsupported, Inferred(type)) << type;
  }
}

TEST(Convert, FieldsThatDifferOnlyInCaseKeepTheirOwnValues) {
  const DataType type = InferType({"c", StoredType::Parse("struct<A:int,a:int>")});
  const auto values = Unwrap(arrow::json::ArrayFromJSONString(ToArrow(type), "[[1, 2]]"));
  EXPECT_EQ(Convert(values, type, type, {})->ToString(), values->ToString());
}

TEST(Signing, TheRegionComesFromTheCloudsEndpointsAlone) {
  EXPECT_EQ(RegionOf("http://service.cn-hangzhou.maxcompute.aliyun.com/api"), "cn-hangzhou");
  EXPECT_EQ(RegionOf("https://service.ap-southeast-1-vpc.maxcompute.aliyun-inc.com"),
            "ap-southeast-1");
  EXPECT_EQ(RegionOf("http://service.odps.aliyun.com/api"), "");
  EXPECT_EQ(RegionOf("http://127.0.0.1/api"), "");
}

TEST(Refusal, IsReadFromXmlJsonOrAGatewaysPageAndJudgedByItsCodeFirst) {
  const auto xml =
      Refusal::Parse(500, "<Error><Code>NoSuchTable</Code><Message>No.</Message></Error>");
  EXPECT_EQ(xml.kind(), ErrorKind::kNotFound);
  const auto json = Refusal::Parse(400, R"({"Code":"FlowExceeded","HoldClientMillis":99999})");
  EXPECT_TRUE(json.is_throttled());
  EXPECT_EQ(json.hold, std::chrono::seconds(10));
  const auto page = Refusal::Parse(502, "<html>\nBad \xFF gateway</html>");
  EXPECT_EQ(page.kind(), ErrorKind::kConnectionFailed);
  EXPECT_EQ(page.Describe(), "MaxCompute answered 502: <html> Bad   gateway</html>.");
}

TEST(PartitionSpec, AStartIncludesWhatIsLaterAsTextOrAsNumbers) {
  const Table table{.partition_columns = {{"ds"}, {"type"}}};
  const PartitionSpec start = PartitionSpec::Parse("start", "ds=9,type=b").Bind(table);
  for (const Names& later : {Names{"9", "b"}, {"9", "c"}, {"90", "a"}, {"10", "a"}, {"a", "a"}}) {
    EXPECT_TRUE(start.StartsBy(later)) << Join(later);
  }
  for (const Names& earlier : {Names{"9", "a"}, {"8", "z"}, {"08", "z"}}) {
    EXPECT_FALSE(start.StartsBy(earlier)) << Join(earlier);
  }
}

TEST(Blacklist, HoldsDailyAndDatedRangesFromTheirStartUntilTheirEnd) {
  const auto forbids = ParseBlacklist("23:00 -> 01:00,2025-10-01 22:00 -> 2025-10-01 22:30");
  for (const char* time : {"2026-01-01 23:00", "2026-01-01 00:59", "2025-10-01 22:00"}) {
    EXPECT_TRUE(forbids(ParseTimestamp(time).value())) << time;
  }
  for (const char* time : {"2026-01-01 01:00", "2025-10-02 22:10", "2025-10-01 22:30"}) {
    EXPECT_FALSE(forbids(ParseTimestamp(time).value())) << time;
  }
  EXPECT_FAILS(kInvalidArgument, ParseBlacklist("23:00 -> 2025-10-01 22:00"));
}

TEST(Workers, RunAtOnceButKeepEachLanesOrder) {
  std::array<std::vector<int>, 3> lanes;
  std::latch all_began(lanes.size());
  Workers workers(8);
  for (int n = 0; n < 300; ++n) {
    std::vector<int>& lane = lanes.at(n % lanes.size());
    const auto work = [&, n] {
      if (lane.empty()) all_began.arrive_and_wait();
      lane.push_back(n);
    };
    workers.Submit(work, 0, &lane);
  }
  workers.WaitForAll();
  for (const auto& lane : lanes) EXPECT_TRUE(lane.size() == 100 && std::ranges::is_sorted(lane));
}

TEST(Workers, HoldBoundedBytesAndStopAtAFailure) {
  std::atomic<int> ended = 0;
  Workers workers(8, 100);
  for (int n = 0; n < 20; ++n) {
    workers.Submit([&] { Sleep(Milliseconds(1), {}), ++ended; }, 50);
    EXPECT_GE(ended, n - 1);
  }
  workers.Submit([] { throw Error(ErrorKind::kData, "bad"); }, 100);
  EXPECT_FAILS(kData, workers.Submit([&] { ++ended; }, 100));
  EXPECT_FAILS(kData, workers.WaitForAll());
  EXPECT_EQ(ended, 20);
}

}  // namespace
}  // namespace tailrace::maxcompute
