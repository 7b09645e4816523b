#include "runtime/channel.h"

#include <array>

#include "support/changes.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

/// What can be popped without waiting, as in "0-2 |1| 3-3 end": ranges of ids, and barriers.
std::string Drain(Channel& channel, int64_t max_rows = ResultStream::kAnySize) {
  Names seen;
  while (const auto element = channel.Pop(max_rows, Deadline())) {
    if (const auto* batch = std::get_if<ChangeBatch>(&*element)) {
      const Changes rows = ChangesOf(*batch);
      seen.push_back(std::to_string(rows.front().id) + "-" + std::to_string(rows.back().id));
    } else if (const auto* barrier = std::get_if<Barrier>(&*element)) {
      seen.push_back("|" + std::to_string(barrier->checkpoint) + "|");
    } else {
      seen.emplace_back("end");
      break;
    }
  }
  return Join(seen, " ");
}

ChangeBatch Rows(int64_t first, int64_t count) { return ToBatch(Inserts(first, count)); }

TEST(Channel, ABarrierWaitsForEveryProducerAndHoldsBackLaterRows) {
  Channel channel({.aligns = true});
  const Channel::Input fast(channel);
  const Channel::Input slow(channel);
  fast.Push(Rows(0, 2));
  fast.Push(Barrier{1});
  fast.Push(Rows(2, 2));
  EXPECT_EQ(Drain(channel), "0-1");
  slow.Push(Rows(10, 1));
  slow.Push(Barrier{1});
  EXPECT_EQ(Drain(channel), "10-10 |1| 2-3");
}

TEST(Channel, UnlessItAlignsASlowProducerDelaysOnlyTheBarrier) {
  Channel channel({});
  const Channel::Input fast(channel);
  const Channel::Input slow(channel);
  fast.Push(Barrier{1});
  fast.Push(Rows(2, 2));
  EXPECT_EQ(Drain(channel), "2-3");
  slow.Push(Rows(10, 1));
  slow.Push(Barrier{1});
  EXPECT_EQ(Drain(channel), "10-10 |1|");
}

TEST(Channel, EachSideEndsByItselfAfterItsOwnRows) {
  Channel channel({.sides = 2});
  const Channel::Input left(channel, Side::kLeft);
  Channel::Input(channel, Side::kRight).Push(Rows(0, 1));
  channel.Close({}, Side::kRight);
  EXPECT_EQ(Drain(channel), "0-0 end");
  EXPECT_EQ(channel.side(), Side::kRight);
  left.Push(Rows(1, 1));
  EXPECT_EQ(Drain(channel), "1-1");
  channel.Close({.is_whole = false}, Side::kLeft);
  EXPECT_FALSE(std::get<EndOfRows>(channel.Pop(1, {}).value()).is_whole);
  EXPECT_EQ(channel.side(), Side::kLeft);
}

TEST(Channel, AProducerThatLeavesKeepsItsRowsAndStopsHoldingUpBarriers) {
  Channel channel({});
  const Channel::Input staying(channel);
  staying.Push(Barrier{1});
  Channel::Input(channel).Push(Rows(0, 1));
  channel.Close();
  EXPECT_EQ(Drain(channel), "0-0 |1| end");
}

TEST(Channel, SmallBatchesAreMergedOnlyIfAllowedAndSlicedToTheCap) {
  for (const auto& [merges, expected] :
       {std::pair(true, "0-3 4-7 8-8"), std::pair(false, "0-1 2-5 6-6 7-8")}) {
    Channel channel({.merges = merges});
    const Channel::Input input(channel);
    for (const ChangeBatch& batch : {Rows(0, 2), Rows(2, 5), Rows(7, 2)}) input.Push(batch);
    EXPECT_EQ(Drain(channel, 4), expected);
  }
}

TEST(Channel, MergingAndSlicingKeepEachRowsKind) {
  Channel channel({});
  const Channel::Input input(channel);
  input.Push(Rows(0, 1));
  input.Push(ToBatch({{kUpdateBefore, 0, 0}, {kUpdateAfter, 0, 1}, {kDelete, 0, 1}}));
  const auto pop = [&] { return ChangesOf(std::get<ChangeBatch>(channel.Pop(2, {}).value())); };
  EXPECT_EQ(pop(), (Changes{{kInsert, 0, 0}, {kUpdateBefore, 0, 0}}));
  EXPECT_EQ(pop(), (Changes{{kUpdateAfter, 0, 1}, {kDelete, 0, 1}}));
}

TEST(Channel, RoomIsCountedInBytesAndFreedWithABatchsLastRow) {
  const ChangeBatch large = Rows(0, 10'000);
  Channel channel({large.ByteSize()});
  const Channel::Input input(channel);
  for (int i = 0; i < 10; ++i) input.Push(Rows(0, 1));
  EXPECT_TRUE(input.WaitForRoom({}, {}));
  Drain(channel);
  input.Push(large);
  channel.Pop(9999, {});
  EXPECT_FALSE(input.WaitForRoom({}, {}));
  channel.Pop(1, {});
  EXPECT_TRUE(input.WaitForRoom({}, {}));
}

TEST(Channel, ConcurrentProducersKeepTheirOrderAndTheirPlaceBetweenBarriers) {
  constexpr int kProducers = 3;
  constexpr int64_t kRows = 500;
  constexpr int64_t kRowsPerBarrier = 10;
  Channel channel({.capacity_bytes = Rows(0, 1).ByteSize() * 4, .aligns = true});
  const std::array<Channel::Input, kProducers> inputs{
      Channel::Input(channel), Channel::Input(channel), Channel::Input(channel)};
  std::array<std::jthread, kProducers> producers;
  for (int64_t producer = 0; producer < kProducers; ++producer) {
    producers.at(producer) =
        std::jthread([&input = inputs.at(producer), producer](const std::stop_token& stop) {
          for (int64_t row = 1; row <= kRows; ++row) {
            input.WaitForRoom(Clock::now() + kForever, stop);
            input.Push(ToBatch({{kInsert, producer, row}}));
            if (row % kRowsPerBarrier == 0) input.Push(Barrier{row});
          }
        });
  }
  std::array<int64_t, kProducers> last{};
  for (CheckpointId checkpoint = 0; checkpoint < kRows;) {
    const Channel::Element element = channel.Pop(7, Clock::now() + kPatience).value();
    if (const auto* batch = std::get_if<ChangeBatch>(&element)) {
      for (const Change& row : ChangesOf(*batch)) ASSERT_EQ(row.value, ++last.at(row.id));
    } else {
      ASSERT_EQ(std::get<Barrier>(element).checkpoint, checkpoint += kRowsPerBarrier);
      ASSERT_THAT(last, testing::Each(checkpoint));
    }
  }
}

}  // namespace
}  // namespace tailrace::test
