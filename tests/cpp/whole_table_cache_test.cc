#include <atomic>

#include "connector/dimension.h"
#include "core/fail.h"
#include "support/checks.h"
#include "support/fake_source.h"

namespace tailrace::test {
namespace {

using namespace std::chrono_literals;

/// Rows 0 to 99, in two splits. Each holds the number of the load that read it.
class CountedTable final : public LookupTable {
 public:
  explicit CountedTable(CacheOptions cache) : options_{std::move(cache)} {}

  const LookupOptions& options() const override { return options_; }
  Names Describe(const LookupRequest& /*request*/) const override { return {"counted"}; }
  std::unique_ptr<LookupReader> Open(const LookupRequest& /*request*/,
                                     const JobContext& /*context*/) const override {
    return nullptr;
  }

  std::shared_ptr<const Source> Scan() const override {
    const int64_t load = ++loads;
    if (failures-- > 0) Fail(ErrorKind::kConnectionFailed, "The server is gone.");
    std::array halves{Inserts(0, 50), Inserts(50, 50)};
    for (Changes& half : halves)
      std::ranges::for_each(half, [&](Change& row) { row.value = load; });
    return std::make_shared<FakeSource>(FakeSource::Setup{{Play({halves[0]}), Play({halves[1]})}});
  }

  mutable std::atomic<int64_t> loads = 0;
  mutable std::atomic<int64_t> failures = 0;

 private:
  LookupOptions options_;
};

class WholeTableCache : public testing::Test {
 protected:
  void Open(CacheOptions cache, int64_t failures = 0, std::vector<Expression> filters = {}) {
    cache.policy = CacheOptions::Policy::kAll;
    table_ = std::make_shared<CountedTable>(std::move(cache));
    table_->failures = failures;
    dimension_ = OpenDimension({table_,
                                {IdAndValue(), {"id"}, std::move(filters)},
                                {Col("id"), Col("value")},
                                IdAndValue()},
                               {});
  }

  /// The load that answers, which must be the same for the first row and the last.
  int64_t Load() {
    const Matches matches = dimension_->Find(FirstColumnOf(ToBatch(Inserts(0, 100))).rows());
    const Changes rows = ChangesOf(ChangeBatch(matches.rows));
    const int64_t load = rows.at(matches.ranges.front().first).value.value();
    EXPECT_EQ(rows.at(matches.ranges.back().first).value, load);
    return load;
  }

  const CountedTable& table() const { return *table_; }

 private:
  std::shared_ptr<CountedTable> table_;
  std::unique_ptr<Dimension> dimension_;
};

TEST_F(WholeTableCache, ItIsLoadedOnceBeforeTheFirstLookup) {
  Open({.max_rows = 100});
  EXPECT_EQ(table().loads, 1);
  EXPECT_EQ(Load(), 1);
}

TEST_F(WholeTableCache, AReloadReplacesAllRowsAtOnce) {
  Open({.max_rows = 100, .ttl = 1ms});
  EXPECT_TRUE(Eventually([&] { return Load() > 20; }));
}

TEST_F(WholeTableCache, AReloadWaitsWhileItIsForbidden) {
  const auto asked = std::make_shared<std::atomic<int>>(0);
  Open({.max_rows = 100, .ttl = 1ms, .forbids_reload = [asked](Timestamp) {
          return ++*asked == 1;
        }});
  ASSERT_TRUE(Eventually([&] { return Load() > 1; }));
  EXPECT_GE(*asked, table().loads);
}

TEST_F(WholeTableCache, TooManyRowsAfterTheFiltersAreAnError) {
  EXPECT_FAILS(kSetup, Open({.max_rows = 99}));
  Open({.max_rows = 99}, 0, {Col("id") != 7});
  EXPECT_EQ(Load(), 1);
}

TEST_F(WholeTableCache, ALoadIsRetriedAndAReloadThatFailsForGoodFailsTheLookups) {
  Open({.max_rows = 100, .ttl = 1ms, .load_retries = 1}, /*failures=*/1);
  EXPECT_GE(Load(), 2);
  table().failures = 1000;
  EXPECT_FAILS(kConnectionFailed, std::ignore = Eventually([&] { return Load() < 0; }));
}

}  // namespace
}  // namespace tailrace::test
