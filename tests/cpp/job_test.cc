#include <future>

#include "support/fake_source.h"
#include "support/results.h"

namespace tailrace::test {
namespace {

using std::chrono::milliseconds;

Options Threads(int count) { return {{"parallelism.default", std::to_string(count)}}; }

/// Gives ten rows in one batch, and then fails.
Changes FailAfterTenRows(int64_t n) {
  if (n > 0) throw Error(ErrorKind::kContinuity, "Gone.");
  return Inserts(0, 10);
}

/// Lets the job run for a few of its ticks.
bool AwaitTicks(const std::atomic<int>& ticks) {
  return Eventually([&, goal = ticks + 3] { return ticks >= goal; });
}

TEST(Job, EachSplitsRowsKeepTheirOrderWithAnyNumberOfThreads) {
  constexpr int64_t kRowsPerSplit = 600;
  std::vector<Script> splits(5);
  for (int64_t split = 0; split < 5; ++split) {
    splits[split] = [split](int64_t n) {
      return Inserts((split * kRowsPerSplit) + (3 * n), 3 * n < kRowsPerSplit ? 3 : 0);
    };
  }
  const FakeFrame frame({splits});
  for (const int threads : {1, 3, 8}) {
    Changes rows = Collect(frame.Execute(Threads(threads)));
    std::ranges::stable_sort(rows, {}, [](const Change& row) { return row.id / kRowsPerSplit; });
    EXPECT_EQ(rows, Inserts(0, 5 * kRowsPerSplit));
  }
}

TEST(Job, TheSourceIsClosedBeforeTheRowsEnd) {
  const FakeFrame frame({{Play({Inserts(0, 3)}), Play({})}});
  ResultStream stream = frame.Execute(Threads(2));
  EXPECT_EQ(Take(stream, 4), Inserts(0, 3));
  EXPECT_TRUE(stream.finished());
  EXPECT_EQ(frame.calls().open_objects, 0);
}

TEST(Job, APausedConsumerStopsTheReadingButNotTheKeepAlives) {
  constexpr int64_t kBatchRows = 50'000;
  for (const bool through_limit : {false, true}) {
    const FakeFrame frame({.splits = {Flood(kBatchRows)}, .bounded = false});
    FakeSource::Calls& calls = frame.calls();
    ResultStream stream = through_limit ? frame.Limit(1'000'000'000).Execute() : frame.Execute();
    ASSERT_TRUE(AwaitTicks(calls.reader_keep_alives));
    const int64_t rows = calls.rows_read;
    ASSERT_TRUE(AwaitTicks(calls.enumerator_keep_alives));
    EXPECT_EQ(calls.rows_read, rows);

    EXPECT_TRUE(Eventually([&] { return stream.NextWithin(kPatience) && calls.rows_read > rows; }));
  }
}

TEST(Job, BatchesThatPileUpAreMergedUnlessTheUserCappedThem) {
  for (const bool capped : {false, true}) {
    const FakeFrame frame(
        {.splits = {Play({Inserts(0, 2), Inserts(2, 2), Inserts(4, 2)})}, .caps_batches = capped});
    ResultStream stream = frame.Execute();
    ASSERT_TRUE(Eventually(
        [&] { return frame.calls().rows_read == 6 && frame.calls().open_objects == 0; }));
    int batches = 0;
    while (stream.NextWithin(kPatience)) ++batches;
    // On a slow machine, a barrier can fall between two of them.
    EXPECT_EQ(batches == 3, capped);
    EXPECT_FAILS(kInvalidArgument, stream.Next(0));
  }
}

TEST(Job, AFailureComesAfterTheRowsBeforeItAndStopsTheOtherReaders) {
  const FakeFrame frame({.splits = {Play({}), FailAfterTenRows}, .bounded = false});
  for (const DataFrame& plan : {frame.Filter(Col("id") >= 0), frame.Limit(11)}) {
    ResultStream stream = plan.Execute(Threads(2));
    EXPECT_EQ(Take(stream, 10), Inserts(0, 10));
    EXPECT_FAILS(kContinuity, stream.NextWithin(kPatience));
    EXPECT_FAILS(kContinuity, stream.NextWithin(kPatience));
    EXPECT_EQ(frame.calls().open_objects, 0);
  }
}

TEST(Job, AFailureToStartIsThrownByWaitingAndByReading) {
  const FakeFrame frame({.on_start = [](auto&) { throw Error(ErrorKind::kSetup, "Not so."); }});
  ResultStream stream = frame.Execute();
  EXPECT_FAILS(kSetup, stream.WaitUntilStarted(kPatience));
  EXPECT_FAILS(kSetup, stream.NextWithin(kPatience));
}

TEST(Job, ALimitEndsAnEndlessSource) {
  const FakeFrame frame({.splits = {Flood(7), Flood(7)}, .bounded = false});
  for (const int count : {0, 1, 7, 100}) {
    EXPECT_THAT(Collect(frame.Limit(count).Execute(Threads(2))), testing::SizeIs(count));
    EXPECT_EQ(frame.calls().open_objects, 0);
  }
}

TEST(Job, AFailureBehindAFullLimitDoesNotMatter) {
  const FakeFrame frame({{FailAfterTenRows}});
  for (int run = 0; run < 50; ++run) {  // The failure and the limit race.
    EXPECT_EQ(Collect(frame.Limit(10).Execute()), Inserts(0, 10));
  }
}

TEST(Job, CloseFromAnotherThreadEndsAWaitForRows) {
  const FakeFrame frame({.splits = {Play({})}, .bounded = false});
  ResultStream stream = frame.Execute();
  EXPECT_FALSE(stream.NextWithin(milliseconds(1)));
  EXPECT_FALSE(stream.finished());
  auto waiting = std::async(std::launch::async, [&] { return stream.NextWithin(2 * kPatience); });
  ASSERT_TRUE(Eventually([&] { return frame.calls().completed > 1; }));
  const std::jthread second_closer([&] { stream.Close(); });
  stream.Close();
  EXPECT_EQ(frame.calls().open_objects, 0);
  ASSERT_EQ(waiting.wait_for(kPatience), std::future_status::ready);
  EXPECT_FALSE(waiting.get());
  EXPECT_TRUE(stream.finished());
}

TEST(Job, CloseInterruptsAStartThatHangs) {
  std::atomic<bool> slept_through = false;
  const FakeFrame frame({.on_start = [&](const JobContext& context) {
    Sleep(kPatience, context.stop);
    slept_through = true;
  }});
  ResultStream stream = frame.Execute();
  EXPECT_FALSE(stream.WaitUntilStarted(milliseconds(1)));
  stream.Close();
  EXPECT_FALSE(slept_through);
  EXPECT_FALSE(stream.Next());
}

TEST(Job, CloseDropsTheRowsOfAFullQueue) {
  const FakeFrame frame({.splits = {Flood(50'000)}, .bounded = false});
  ResultStream stream = frame.Execute();
  ASSERT_TRUE(Eventually([&] { return frame.calls().reader_keep_alives > 0; }));
  stream.Close();
  EXPECT_EQ(frame.calls().open_objects, 0);
  EXPECT_FALSE(stream.Next());
}

TEST(Job, ACheckpointCompletesOnlyWhenTheConsumerComesBackForMore) {
  const FakeFrame frame({.splits = {Play({Inserts(0, 10)})}, .bounded = false});
  FakeSource::Calls& calls = frame.calls();
  ResultStream stream = frame.Execute();
  for (const int64_t first : {0, 5}) {
    EXPECT_EQ(Take(stream, 5), Inserts(first, 5));
    ASSERT_TRUE(AwaitTicks(calls.enumerator_keep_alives));
    EXPECT_EQ(calls.rows_released, 0);
    EXPECT_LE(calls.saved, calls.completed + 1) << "Barriers pile up.";
  }
  EXPECT_TRUE(Eventually([&] {
    EXPECT_FALSE(stream.NextWithin(milliseconds(1)));
    return calls.rows_released == 10 && calls.completed > 0;
  }));
}

}  // namespace
}  // namespace tailrace::test
