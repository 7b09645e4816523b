#include "source_conformance.h"

#include <map>

#include "support/checks.h"
#include "support/driver.h"

namespace tailrace::test {
namespace {

using testing::IsEmpty;
using Upset = Driver::Upset;

/// Undoes the interleaving of shards, and keeps the order within each.
Changes ByShard(const Backend& backend, Changes changes) {
  std::ranges::stable_sort(changes, {}, [&](const Change& one) { return backend.ShardOf(one.id); });
  return changes;
}

/// Follows a table from a snapshot of three rows, and knows what each write must emit.
class Follower : public Driver {
 public:
  explicit Follower(Backend& backend, std::optional<int64_t> batch_rows = std::nullopt)
      : Driver(Prepare(backend, batch_rows)), backend_(backend), live_(ScanAndFollow()) {
    for (const Change& row : live_) table_[row.id] = row.value;
  }

  /// Gives what the writes emit, wherever they are committed.
  Changes Predict(const Changes& writes) {
    Changes emitted;
    for (const Change& write : writes) {
      const auto old = table_[write.id];
      if (write.kind == kUpdateAfter && !upserts())
        emitted.push_back({kUpdateBefore, write.id, old});
      emitted.push_back(write.kind == kDelete ? Change{kDelete, write.id, old} : write);
      table_[write.id] = write.value;
    }
    if (change_mode() == ChangeMode::kInsertOnly) {
      for (Change& change : emitted) change.kind = kInsert;
    }
    return emitted;
  }

  Changes Commit(const Changes& writes) {
    backend_.Stage(writes)();
    return Predict(writes);
  }

  void Expect(const Changes& expected, Upset upset = Upset::kNone) {
    const Changes changes = Read(expected.size(), upset);
    EXPECT_EQ(Comparable(changes), Comparable(expected));
    for (const Change& change : changes) Apply(change, upserts(), live_);
  }

  /// One more row shows that nothing else was on its way.
  void ExpectToFoldToTheTable() {
    Expect(Commit(Inserts(-1, 1)));
    if (change_mode() == ChangeMode::kInsertOnly) return;
    EXPECT_EQ(Sorted(live_), backend_.Contents());
  }

  void ExpectUpsets(int one_for_each_batch) const {
    EXPECT_GE(upsets(), backend_.traits().polls_one_batch ? one_for_each_batch : 1);
  }

  void CompleteAndAwaitRelease(CheckpointId checkpoint, std::optional<int64_t> kept_before) {
    Complete(checkpoint);
    if (!kept_before) return;
    EXPECT_TRUE(Eventually([&] {
      EXPECT_THAT(Step(), IsEmpty());
      return backend_.OldestKeptPosition() > kept_before;
    }));
  }

 private:
  static std::shared_ptr<const Source> Prepare(Backend& backend, std::optional<int64_t> cap) {
    backend.Load(Inserts(1, 3));
    return backend.MakeSource({.batch_rows = cap});
  }

  bool upserts() const { return change_mode() == ChangeMode::kUpsert; }

  /// A delete in an upsert stream need hold only the key.
  Changes Comparable(Changes changes) const {
    for (Change& change : changes) {
      if (upserts() && change.kind == kDelete) change.value.reset();
    }
    return ByShard(backend_, changes);
  }

  Backend& backend_;
  Changes live_;
  std::map<int64_t, std::optional<int64_t>> table_;
};

/// Transactions of one and of several changes, some of which touch a row more than once.
Changes CommitMixedWrites(Follower& follower) {
  const std::vector<Changes> transactions{
      {{kInsert, 4, 40}},
      {{kUpdateAfter, 1, 10}, {kUpdateAfter, 1, {}}, {kInsert, 5, 50}, {kDelete, 2, {}}},
      {{kUpdateAfter, 3, 30}},
      {{kDelete, 5, {}}, {kInsert, 5, 51}, {kUpdateAfter, 5, 52}},
  };
  Changes expected;
  for (const Changes& writes : transactions) Append(expected, follower.Commit(writes));
  return expected;
}

/// Fills the table so that it is scanned as several splits.
Changes LoadMany(Backend& backend) {
  Changes rows = Inserts(1, backend.traits().rows_worth_splitting);
  backend.Load(rows);
  return rows;
}

Backend::Read ScanInTwentyBatches(const Backend& backend) {
  return {.follows = false, .batch_rows = backend.traits().rows_worth_splitting / 20};
}

Upset RestoreIfResumable(const Backend& backend) {
  return backend.traits().resumes_scans ? Upset::kRestore : Upset::kNone;
}

/// Runs checks that resume scans in their middle, which a source may refuse if its traits say so.
void UnlessRefused(const Backend& backend, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    if (backend.traits().resumes_scans || error.kind() != ErrorKind::kContinuity) throw;
  }
}

TEST_P(ScanConformance, AnEmptyTableEndsWithNoRows) {
  Driver driver(backend().MakeSource({.follows = false}));
  EXPECT_THAT(driver.Scan(), IsEmpty());
  EXPECT_TRUE(driver.enumerator().exhausted());
  EXPECT_FALSE(driver.enumerator().NextSplit());
}

TEST_P(ScanConformance, SplitsCoverEachRowOnceWithAnyNumberOfReaders) {
  const Changes rows = LoadMany(backend());
  for (const int readers : {1, 2, 8}) {
    Driver driver(backend().MakeSource({.follows = false}), readers);
    EXPECT_LE(driver.enumerator().parallelism(), readers);
    EXPECT_EQ(Sorted(driver.Scan()), rows) << readers << " readers";
    EXPECT_GT(driver.finished_splits(), 1);
  }
}

TEST_P(ScanConformance, SplitsThatHaveDeliveredNothingMoveToAnotherReader) {
  const Changes rows = LoadMany(backend());
  Driver driver(backend().MakeSource({.follows = false}), 3);
  driver.Deal();
  driver.ReplaceReaders(driver.Save().splits, 1);
  EXPECT_EQ(Sorted(driver.Scan()), rows);
}

TEST_P(ScanConformance, SplitsResumeExactlyFromEveryBatchBoundaryOrRefuse) {
  const Changes rows = LoadMany(backend());
  for (const Upset upset : {Upset::kRestore, Upset::kReturn}) {
    Driver driver(backend().MakeSource(ScanInTwentyBatches(backend())), 2);
    UnlessRefused(backend(), [&] {
      EXPECT_EQ(Sorted(driver.Scan(upset)), rows);
      const Backend::Traits traits = backend().traits();
      EXPECT_GT(driver.upsets(),
                traits.resumes_scans && traits.caps_batches ? driver.finished_splits() : 0);
    });
  }
}

TEST_P(ScanConformance, SavedSplitsMoveToFewerReadersAndThenToMoreOrRefuse) {
  const Changes rows = LoadMany(backend());
  Driver driver(backend().MakeSource(ScanInTwentyBatches(backend())), 3);
  Changes read = driver.Read(1);
  UnlessRefused(backend(), [&] {
    for (const size_t readers : {1, 4}) {
      driver.ReplaceReaders(driver.Save().splits, readers);
      if (read.size() < rows.size()) Append(read, driver.Read(1));
    }
    Append(read, driver.Scan());
    EXPECT_EQ(Sorted(read), rows);
  });
}

TEST_P(ScanConformance, AllSplitsShowTheTableAtOneMoment) {
  const Changes rows = LoadMany(backend());
  Backend::Read how = ScanInTwentyBatches(backend());
  how.follows = !backend().traits().scans_one_moment;
  Driver driver(backend().MakeSource(how), 2);
  Changes read = driver.Read(1);
  const int64_t last = rows.back().id;
  backend().Stage({{kUpdateAfter, 1, 0}, {kDelete, last, {}}, {kInsert, last + 1, 0}})();
  if (backend().traits().writes_end_scans) {
    driver.ReplaceReaders(driver.Save().splits, 2);
    EXPECT_FAILS(kContinuity, driver.Scan());
    return;
  }
  Append(read, driver.Scan(RestoreIfResumable(backend())));
  EXPECT_EQ(Sorted(read), rows);
}

TEST_P(StreamConformance, AnUninterruptedStreamEmitsEachWriteInOrder) {
  Follower follower(backend());
  follower.Expect(CommitMixedWrites(follower));
  follower.ExpectToFoldToTheTable();
}

TEST_P(StreamConformance, ARestoreAfterEverySingleChangeAltersNothing) {
  Follower follower(backend(), 1);
  follower.Expect(CommitMixedWrites(follower), Upset::kRestore);
  follower.ExpectUpsets(9);
  follower.ExpectToFoldToTheTable();
}

TEST_P(StreamConformance, ASplitReturnedAtEveryBatchBoundaryAltersNothing) {
  Follower follower(backend(), 3);
  follower.Expect(CommitMixedWrites(follower), Upset::kReturn);
  follower.ExpectUpsets(3);
  follower.ExpectToFoldToTheTable();
}

TEST_P(StreamConformance, RestoresInsideABulkLoadAlterNothing) {
  Follower follower(backend(), 97);
  const Changes rows = Inserts(100, 1000);
  backend().Load(rows);
  follower.Expect(rows, Upset::kRestore);
  follower.ExpectUpsets(11);
  follower.ExpectToFoldToTheTable();
}

// Nothing lies between the commits in the log, so the end of one is the position of the next.
TEST_P(StreamConformance, RestoresBetweenAdjacentCommitsAlterNothing) {
  Follower follower(backend(), 3);
  // The server may log something of its own in between, so there are several of each size.
  std::vector<Changes> writes;
  for (int64_t n = 1; n <= 8; ++n) writes.push_back(Inserts(10 * n, 1 + (n % 4)));
  std::vector<std::function<void()>> commits(writes.size());
  for (size_t i = 0; i < writes.size(); ++i) commits[i] = backend().Stage(writes[i]);
  for (size_t i = writes.size(); i-- > 0;) {
    commits[i]();
    follower.Expect(writes[i], Upset::kRestore);
  }
  follower.ExpectToFoldToTheTable();
}

TEST_P(StreamConformance, WritesDuringAnInterruptedSnapshotComeOnlyAsChanges) {
  const Changes rows = LoadMany(backend());
  Driver driver(backend().MakeSource({.batch_rows = std::ssize(rows) / 8}), 2);
  const Changes writes = Inserts(-2, 2);
  backend().Stage(writes)();
  Changes snapshot = driver.Read(1, RestoreIfResumable(backend()));
  Append(snapshot, driver.ScanAndFollow());
  EXPECT_EQ(Sorted(snapshot), rows);
  EXPECT_EQ(ByShard(backend(), driver.Read(2)), ByShard(backend(), writes));
}

TEST_P(StreamConformance, ChangesAreWithheldUntilACheckpointBehindTheSnapshotCompletes) {
  backend().Load(Inserts(1, 3));
  Driver driver(backend().MakeSource({}));
  SplitEnumerator& enumerator = driver.enumerator();
  const CheckpointId before_rows = driver.Save().id;
  EXPECT_FALSE(enumerator.awaits_checkpoint());
  driver.Scan();
  driver.Complete(before_rows);
  driver.Save();
  driver.Complete(before_rows);
  EXPECT_TRUE(enumerator.awaits_checkpoint());
  EXPECT_FALSE(enumerator.NextSplit());

  driver.Complete(driver.Save().id);  // Completes the one before it too.
  EXPECT_FALSE(enumerator.awaits_checkpoint());
  EXPECT_TRUE(enumerator.NextSplit());
  EXPECT_FALSE(enumerator.exhausted());
}

TEST_P(StreamConformance, TheServerKeepsAllBehindTheLastCompletedCheckpointAndIfToldNoMore) {
  Follower follower(backend());
  const std::optional<int64_t> kept = backend().OldestKeptPosition();
  std::vector<Driver::Checkpoint> checkpoints;
  for (const int64_t id : {10, 11, 12}) {
    follower.Expect(follower.Commit(Inserts(id, 1)));
    checkpoints.push_back(follower.Save());
  }
  follower.CompleteAndAwaitRelease(checkpoints[1].id, kept);

  follower.ReplaceReaders(checkpoints[1].splits, 1);
  EXPECT_EQ(follower.Read(1), Inserts(12, 1));
  follower.ReplaceReaders(checkpoints[0].splits, 1);
  if (kept) {
    EXPECT_FAILS(kContinuity, follower.Read(1));
  } else {
    EXPECT_EQ(Sorted(follower.Read(2)), Inserts(11, 2));
  }
}

TEST_P(StreamConformance, ANewEnumeratorGoesOnFromSavedStateOrRefuses) {
  Follower follower(backend(), 2);
  const Changes rows = Inserts(10, 5);
  follower.Commit(rows);
  if (!backend().traits().outlives_job) {
    EXPECT_FAILS(kContinuity, follower.Restart(follower.Save()));
    return;
  }
  Changes read;
  while (read.size() < rows.size() && !HasFailure()) {
    follower.Restart(follower.Save());  // At first the enumerator has the split, later a reader.
    Append(read, follower.Read(1));
  }
  EXPECT_EQ(ByShard(backend(), read), ByShard(backend(), rows));
  EXPECT_FALSE(follower.enumerator().NextSplit());
}

TEST_P(StreamConformance, DamagedSplitsAndStateAreRefused) {
  Follower follower(backend());
  follower.Step();
  const Driver::Checkpoint saved = follower.Save();
  const Split& split = saved.splits.at(0);
  for (const Split& damaged :
       {Split(), split.substr(0, split.size() / 2), split.substr(1), split + split, saved.state}) {
    EXPECT_FAILS(kContinuity, follower.ReplaceReaders({damaged}, 1), follower.Step());
  }
  for (const std::string& damaged : {std::string(), saved.state.substr(1), split}) {
    EXPECT_FAILS(kContinuity, follower.Restart({saved.id, damaged, {}}));
  }
}

}  // namespace
}  // namespace tailrace::test
