// The connectors as a host drives them, at the moments that a cluster meets only by chance.

#include "tailrace/hosting.h"

#include <arrow/c/abi.h>

#include "core/batch_data.h"
#include "core/bytes.h"
#include "core/seal.h"
#include "core/stored_changes.h"
#include "hosted/open_updates.h"
#include "support/changes.h"
#include "support/checks.h"
#include "support/database.h"

namespace tailrace::test {
namespace {

using hosting::Coordinator;
using testing::ElementsAre;
using testing::IsEmpty;

class Hosting : public testing::Test {
 protected:
  hosting::Table Table(const std::string& name) const {
    return {"hologres",
            {{"uri", database_.uri()}, {"tablename", name}, {"source.binlog", "false"}},
            {IdAndValue()}};
  }

  hosting::Query Scan(const std::string& name = "t") const {
    return {Table(name), {"id", "value"}};
  }

  std::unique_ptr<Coordinator> Coordinate(const std::optional<std::string>& saved,
                                          const std::string& name = "t") const {
    return hosting::OpenCoordinator(Scan(name), host_, 2, database_.name(), saved);
  }

  /// The splits that are handed out now, and in `readers` to whom.
  static Names Assignments(Coordinator& coordinator, std::vector<int>& readers) {
    Names assignments;
    readers.clear();
    coordinator.Advance([&](int reader, Coordinator::Order order, const std::string& assignment) {
      if (order != Coordinator::Order::kRead) return;
      readers.push_back(reader);
      assignments.push_back(assignment);
    });
    return assignments;
  }

  /// Returns the finished split.
  std::string ReadInto(Changes& rows, const std::string& assignment) const {
    const auto reader = hosting::OpenReader(Scan(), host_);
    reader->Assign(assignment);
    while (true) {
      const auto polled = reader->Poll(std::chrono::milliseconds(100));
      for (const Batch& batch : polled.batches) Append(rows, ChangesOf(batch));
      if (!polled.finished.empty()) return polled.finished.front();
    }
  }

  std::unique_ptr<hosting::Writer> Writer(const std::string& name = "t") const {
    return hosting::OpenWriter({Table(name)}, host_);
  }

  static std::string Write(hosting::Writer& writer, const Changes& changes) {
    ArrowArray rows{};
    Publish(ToBatch(changes)).ExportTo(&rows, nullptr);
    return writer.Write(&rows, {});
  }

  Names Ids() const { return database_.Run("SELECT id FROM t ORDER BY id"); }

  const Database database_;
  const hosting::Host host_{.takes_checkpoints = true};
};

TEST_F(Hosting, AScanGoesOnFromSplitsThatItsCoordinatorHadNotHeardOf) {
  constexpr int64_t kRows = 600'000;
  database_.Run(
      fmt::format("CREATE TABLE t (id int8 PRIMARY KEY, value int8);"
                  "INSERT INTO t SELECT n, n FROM generate_series(1, {}) n; ANALYZE t",
                  kRows));
  auto coordinator = Coordinate(std::nullopt);
  for (const int reader : {0, 1}) coordinator->Join(reader, {}, {});
  std::vector<int> readers;
  const Names first = Assignments(*coordinator, readers);
  ASSERT_EQ(first.size(), 2);
  const std::string saved = coordinator->Save(1);

  // Before the barrier reaches them, one reader finishes its split and the other does not start.
  Changes rows;
  const std::string finished = ReadInto(rows, first[0]);
  const auto late = hosting::OpenReader(Scan(), host_);
  late->Assign(first[1]);
  const Names unfinished = late->Save(1);

  coordinator = Coordinate(saved);
  coordinator->Join(0, unfinished, {});
  coordinator->Join(1, {}, {finished});
  for (Names next; !(next = Assignments(*coordinator, readers)).empty();) {
    for (size_t i = 0; i < next.size(); ++i)
      coordinator->OnFinished(readers[i], ReadInto(rows, next[i]));
  }
  EXPECT_TRUE(Sorted(rows) == Inserts(1, kRows)) << rows.size() << " rows";
  EXPECT_FAILS(kContinuity, Coordinate(saved, "other"));
  hosting::Query filtered = Scan();
  filtered.filters = {"id > 1"};
  EXPECT_FAILS(kContinuity, hosting::OpenCoordinator(filtered, host_, 2, "unused", saved));
  EXPECT_FAILS(kContinuity, Coordinate(saved.substr(0, saved.size() - 1)));
}

TEST_F(Hosting, AScanHasMoreReadersThanOneProcessWouldUse) {
  constexpr int kReaders = 7;
  database_.Run(
      "CREATE TABLE t AS SELECT n AS id, n AS value FROM generate_series(1, 6e5::int8) n");
  const auto coordinator = hosting::OpenCoordinator(Scan(), {}, kReaders, "unused", std::nullopt);
  for (int reader = 0; reader < kReaders; ++reader) coordinator->Join(reader, {}, {});
  std::vector<int> readers;
  EXPECT_EQ(Assignments(*coordinator, readers).size(), kReaders);
}

TEST_F(Hosting, RecordsShowOnlyOnceDeliveredAndOnlyOnce) {
  database_.Run("CREATE TABLE t (id int8, value int8); CREATE TABLE other (LIKE t)");
  const auto writer = Writer();
  const Names records{Write(*writer, Inserts(1, 2)), Write(*writer, Inserts(3, 1))};
  writer->Flush();
  EXPECT_THAT(writer->Prepare(/*is_last=*/false), IsEmpty());
  EXPECT_THAT(Ids(), IsEmpty());
  writer->Deliver(records[0]);
  writer->Settle();
  EXPECT_THAT(Ids(), ElementsAre("1", "2"));

  const auto next = Writer();
  for (const std::string& record : records) next->Deliver(record);
  next->Deliver(Write(*next, Inserts(4, 1)));
  next->Settle();
  EXPECT_THAT(Ids(), ElementsAre("1", "2", "3", "4"));
  EXPECT_FAILS(kContinuity, next->Deliver(records[0].substr(0, records[0].size() - 1)));
  EXPECT_FAILS(kContinuity, Writer("other")->Deliver(records[0]));
}

TEST_F(Hosting, ASourceThatNoReaderJoinsIsSavedAsNotBegun) {
  database_.Run("CREATE TABLE t AS SELECT 1::int8 AS id, 1::int8 AS value");
  const auto coordinator = Coordinate(Coordinate(std::nullopt)->Save(1));
  for (const int reader : {0, 1}) coordinator->Join(reader, {}, {});
  std::vector<int> readers;
  Changes rows;
  ReadInto(rows, Assignments(*coordinator, readers).at(0));
  EXPECT_EQ(rows, Inserts(1, 1));
}

TEST_F(Hosting, ASourceIsStartingUntilItHasFixedItsPosition) {
  database_.Run("CREATE TABLE t (id int8, value int8)");
  const auto coordinator = Coordinate(std::nullopt);
  std::vector<int> readers;
  for (const int reader : {0, 1}) {
    Assignments(*coordinator, readers);
    EXPECT_EQ(coordinator->metrics().at("source.is_starting"), 1);
    coordinator->Join(reader, {}, {});
  }
  Assignments(*coordinator, readers);
  EXPECT_EQ(coordinator->metrics().at("source.is_starting"), 0);

  coordinator->OnEnded();
  EXPECT_EQ(Coordinate(coordinator->Save(1))->metrics().at("source.is_starting"), 0);
}

TEST_F(Hosting, AColumnThatIsShorterThanItsBatchIsRefused) {
  database_.Run("CREATE TABLE t (id int8, value int8)");
  ArrowArray rows{};
  Publish(ToBatch(Inserts(1, 2))).ExportTo(&rows, nullptr);
  rows.children[1]->length = 1;
  EXPECT_THROW(Writer()->Write(&rows, {}), Error);
}

TEST(OpenUpdates, AFirstHalfWaitsForItsKeyAcrossOtherChangesAndOneExpiry) {
  hosting::OpenUpdates updates({"id"}, /*keeps_order=*/false);
  const auto pass = [&](const Changes& changes) {
    return ChangesOf(updates.Pass(ToBatch(changes)));
  };
  EXPECT_EQ(
      pass({{kUpdateBefore, 1, 1}, {kUpdateBefore, 2, 2}, {kUpdateBefore, 3, 3}, {kInsert, 4, 4}}),
      Inserts(4, 1));
  EXPECT_FALSE(updates.Expire());
  EXPECT_EQ(pass({{kUpdateBefore, 5, 5}, {kUpdateAfter, 1, 10}, {kInsert, 3, 30}}),
            (Changes{{kUpdateBefore, 3, 3}, {kUpdateAfter, 1, 10}, {kInsert, 3, 30}}));
  EXPECT_EQ(ChangesOf(updates.Expire().value()), (Changes{{kUpdateBefore, 2, 2}}));
  EXPECT_EQ(ChangesOf(updates.Expire().value()), (Changes{{kUpdateBefore, 5, 5}}));
  EXPECT_FALSE(updates.waiting());
}

TEST(OpenUpdates, InOneOrderOnlyTheLastChangesWait) {
  hosting::OpenUpdates updates({"id"}, /*keeps_order=*/true);
  const Changes first{{kUpdateBefore, 1, 1}, {kInsert, 2, 1}};
  Changes all = first;
  all.push_back({kUpdateBefore, 2, 1});
  EXPECT_EQ(ChangesOf(updates.Pass(ToBatch(all))), first);
  EXPECT_EQ(ChangesOf(updates.Pass(ToBatch({{kUpdateAfter, 2, 2}}))),
            (Changes{{kUpdateAfter, 2, 2}}));
}

TEST(OpenUpdates, ChangesWithANullKeyGoOnAtOnce) {
  hosting::OpenUpdates updates({"value"}, /*keeps_order=*/false);
  const Changes changes{{kUpdateBefore, 1, {}}, {kUpdateAfter, 1, {}}, {kUpdateBefore, 2, {}}};
  EXPECT_EQ(ChangesOf(updates.Pass(ToBatch(changes))), changes);
}

// Spelled as docs/checkpoint-format.md has it, so that a change of the format is noticed.
TEST_F(Hosting, SavepointsOfVersionOneOpen) {
  database_.Run("CREATE TABLE t (id int8 PRIMARY KEY, value int8)");
  std::string record;
  AppendSized(record, "t by ()");
  AppendSized(record, "tailrace_flink_0123456789abcdef");
  AppendBigEndian<int64_t>(record, 0);
  const auto writer = Writer();
  writer->Deliver(Seal(1, record + StoreChanges(ToBatch(Inserts(7, 1)))));
  writer->Settle();
  EXPECT_THAT(Ids(), ElementsAre("7"));

  const auto ended = Coordinate(std::nullopt);
  ended->OnEnded();
  const std::string saved = ended->Save(1);
  ByteReader parts(Unseal(1, saved));
  EXPECT_EQ(parts.ReadSized(), database_.name());
  EXPECT_THAT(parts.ReadSized(), testing::HasSubstr("t"));
  EXPECT_EQ(parts.rest(), "\2");
}

}  // namespace
}  // namespace tailrace::test
