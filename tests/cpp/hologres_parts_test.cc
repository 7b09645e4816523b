#include <map>
#include <random>

#include "hologres/login.h"
#include "hologres/partition_clock.h"
#include "hologres/scan/rewinder.h"
#include "support/changes.h"
#include "support/checks.h"

namespace tailrace::hologres {
namespace {

using test::Changes;
using enum RowKind;

TEST(AkV4, ThePasswordIsTheKnownOneForASecretADayAndARegion) {
  EXPECT_EQ(AkV4Password("secret", "20260101", "cn-hangzhou"),
            "1Ikw9TY5hj7KdnqwbH3aNOCYsWlexzhADcRWQW6nXQc=");
}

TEST(AkV4, TheRegionLiesBetweenTheInstanceAndTheKindOfNetwork) {
  for (const char* region : {"cn-hangzhou", "ap-southeast-1", "cn-shanghai-finance-1"}) {
    for (const char* network : {"", "-internal", "-vpc", "-vpc-st"}) {
      const std::string host = std::string("hgprecn-cn-abc1-") + region + network;
      EXPECT_EQ(RegionOfHost(host + ".hologres.aliyuncs.com"), region) << host;
    }
  }
}

TEST(AkV4, OtherHostsNameNoRegion) {
  for (const char* host : {"", "127.0.0.1", "hgprecn-cn-abc1.hologres.aliyuncs.com",
                           "hgprecn-cn-abc1-cn-hangzhou.example",
                           "hgprecn-cn-abc1-cn-hangzhou.hologres.aliyuncs.com.example"}) {
    EXPECT_EQ(RegionOfHost(host), std::nullopt) << host;
  }
}

/// In UTC.
std::string WindowOf(const char* unit, const char* value, const char* zone = "UTC",
                     Duration lateness = {}) {
  const Window window =
      PartitionClock(unit, TimeZone::Named(zone).value(), lateness).WindowOf(value);
  if (window.closes_at == 0) return "always";
  const auto minute = [](int64_t micros) { return Format(Timestamp{micros}).substr(0, 16); };
  return minute(window.opens_at) + " to " + minute(window.closes_at);
}

TEST(PartitionClock, APartitionIsOpenForItsTimeUnit) {
  EXPECT_EQ(WindowOf("HOUR", "2025123123"), "2025-12-31 23:00 to 2026-01-01 00:00");
  EXPECT_EQ(WindowOf("HOUR", "2025-12-31-23"), "2025-12-31 23:00 to 2026-01-01 00:00");
  EXPECT_EQ(WindowOf("DAY", "20240228"), "2024-02-28 00:00 to 2024-02-29 00:00");
  EXPECT_EQ(WindowOf("DAY", "2024-02-29"), "2024-02-29 00:00 to 2024-03-01 00:00");
  EXPECT_EQ(WindowOf("MONTH", "202512"), "2025-12-01 00:00 to 2026-01-01 00:00");
  EXPECT_EQ(WindowOf("QUARTER", "20254"), "2025-10-01 00:00 to 2026-01-01 00:00");
  EXPECT_EQ(WindowOf("YEAR", "2025"), "2025-01-01 00:00 to 2026-01-01 00:00");
}

TEST(PartitionClock, TheUnitIsInTheTablesZoneAndLatenessMovesOnlyItsEnd) {
  EXPECT_EQ(WindowOf("DAY", "20260115", "Asia/Shanghai", std::chrono::minutes(90)),
            "2026-01-14 16:00 to 2026-01-15 17:30");
  EXPECT_EQ(WindowOf("DAY", "20260329", "Europe/Berlin"), "2026-03-28 23:00 to 2026-03-29 22:00");
}

TEST(PartitionClock, AnHourThatTheZoneRepeatsIsOpenBothTimes) {
  const PartitionClock clock("HOUR", TimeZone::Named("Europe/Berlin").value(), {});
  const Window window = clock.WindowOf("2026102502");
  EXPECT_LE(window.opens_at, ParseInstant("2026-10-25 00:00:00Z")->micros);
  EXPECT_THAT(window.closes_at,
              testing::AnyOf(0, testing::Ge(ParseInstant("2026-10-25 02:00:00Z")->micros)));
}

TEST(PartitionClock, AValueThatNamesNoUnitIsAlwaysOpen) {
  for (const char* value : {"", "default", "202601", "2026011500", "2026011x"}) {
    EXPECT_EQ(WindowOf("DAY", value), "always") << value;
  }
  EXPECT_EQ(WindowOf("WEEK", "20260115"), "always");
}

/// A table of few keys, so that most are written several times.
class Model {
 public:
  explicit Model(int seed) : random_(seed) {}

  /// Makes up to `most` writes, and gives their changes.
  Changes Write(int most) {
    Changes changes;
    for (int64_t writes = Below(most + 1); writes > 0; --writes) {
      const int64_t id = Below(kKeys);
      const auto old = rows_.extract(id);
      const int64_t new_id = Below(4) == 0 ? Below(kKeys) : id;
      const bool deletes = !old.empty() && (Below(3) == 0 || rows_.contains(new_id));
      if (!old.empty()) changes.push_back({deletes ? kDelete : kUpdateBefore, id, old.mapped()});
      if (deletes) continue;
      changes.push_back(
          {old.empty() ? kInsert : kUpdateAfter, old.empty() ? id : new_id, Below(1000)});
      rows_[changes.back().id] = changes.back().value;
    }
    return changes;
  }

  /// The rows whose ids leave `part` when divided by `parts`.
  Changes Scan(int part = 0, int parts = 1) const {
    Changes rows;
    for (const auto& [id, value] : rows_) {
      if (id % parts == part) rows.push_back({kInsert, id, value});
    }
    return rows;
  }

 private:
  static constexpr int kKeys = 40;

  int64_t Below(int bound) { return static_cast<int64_t>(random_() % bound); }

  std::mt19937 random_;
  std::map<int64_t, std::optional<int64_t>> rows_;
};

Changes Drain(Rewinder& rewinder, int& batches) {
  Changes rows;
  for (; const auto batch = rewinder.Next(); ++batches) test::Append(rows, test::ChangesOf(*batch));
  return test::Sorted(rows);
}

TEST(Rewinder, GivesTheRowsFromBeforeTheChangesWhicheverOfThemTheScanSawInAnyNumberOfPasses) {
  std::map<int64_t, int> batches;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    for (const int64_t key_bytes : {int64_t{150}, Rewinder::kDefaultKeyBytes}) {
      Model table(seed);
      table.Write(60);
      const Changes before = table.Scan();
      Rewinder rewinder({0}, key_bytes);
      for (int part = 0; part < 3; ++part) {
        rewinder.AddChanges(test::ToBatch(table.Write(seed % 25)));
        rewinder.AddScanned(test::ToBatch(table.Scan(part, 3)));
      }
      rewinder.AddChanges(test::ToBatch(table.Write(seed % 25)));
      EXPECT_EQ(Drain(rewinder, batches[key_bytes]), before) << "seed " << seed;
    }
  }
  EXPECT_GT(batches[150], 3 * batches[Rewinder::kDefaultKeyBytes]) << "There were too few passes.";
}

TEST(Rewinder, WithNoKeyItOnlyNoticesChanges) {
  Rewinder rewinder({});
  rewinder.AddScanned(test::ToBatch(test::Inserts(1, 3)));
  rewinder.AddChanges(test::ToBatch({}));
  EXPECT_FALSE(rewinder.saw_changes());
  rewinder.AddChanges(test::ToBatch(test::Inserts(3, 1)));
  EXPECT_TRUE(rewinder.saw_changes());
  int batches = 0;
  EXPECT_EQ(Drain(rewinder, batches), test::Inserts(1, 3));
}

}  // namespace
}  // namespace tailrace::hologres
