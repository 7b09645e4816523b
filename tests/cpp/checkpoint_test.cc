#include <filesystem>
#include <fstream>
#include <random>

#include "checkpoint/store.h"
#include "postgres/split.h"
#include "support/changes.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

namespace fs = std::filesystem;

constexpr StateId kState = 7;

/// A job with one state and one output, whose process can be made to start again.
class Checkpoints : public testing::Test {
 protected:
  Checkpoints() {
    fs::create_directory(folder_);
    RecordLog::Create(folder_);
    Reopen();
  }

  void TearDown() override { fs::remove_all(folder_); }

  void Reopen() {
    store_.reset();
    store_ = std::make_unique<CheckpointStore>(folder_, 1);
    store_->Rewind();
    state_ = std::make_unique<KeyedState>();
    store_->Restore({{kState, state_.get()}});
  }

  void Put(const std::string& key, const std::string& value) { state_->Put(StateKey(key), value); }
  std::string Get(const std::string& key) const { return std::string(state_->Get(StateKey(key))); }
  OutputLog& output() { return store_->output(0); }
  void Emit(const Changes& changes) { output().Append(ToBatch(changes), {}); }

  void SaveState() {
    store_->Begin(state_->CountBytes());
    store_->Save(kState, *state_);
  }

  void Checkpoint() {
    SaveState();
    store_->Commit({{CheckpointStore::RowsNote(0), std::to_string(output().rows())}});
  }

  Changes Read(int64_t most = INT64_MAX) {
    Changes changes;
    while (std::ssize(changes) < most) {
      const auto batch = output().Next(most - std::ssize(changes), {});
      if (!batch) break;
      Append(changes, ChangesOf(*batch));
    }
    return changes;
  }

  std::string Load(const std::string& name) const {
    std::ifstream file(folder_ / name);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void Store(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name) << bytes;
  }

  int64_t BytesOnDisk() const {
    int64_t bytes = 0;
    for (const auto& file : fs::directory_iterator(folder_))
      bytes += static_cast<int64_t>(file.file_size());
    return bytes;
  }

  static constexpr const char* kFirstSegment = "0000000000000000000.log";

 private:
  fs::path folder_ = fs::temp_directory_path() / ("checkpoints-" + std::to_string(getpid()));
  std::unique_ptr<CheckpointStore> store_;
  std::unique_ptr<KeyedState> state_;
};

TEST_F(Checkpoints, RowsAreReadOnlyOnceACheckpointCoversThem) {
  Emit(Inserts(0, 3));
  EXPECT_EQ(Read(), Changes());
  Checkpoint();
  Emit(Inserts(3, 3));
  EXPECT_EQ(Read(), Inserts(0, 3));
}

TEST_F(Checkpoints, RowsThatWereNotDeliveredComeAgain) {
  const Changes update = {{kUpdateBefore, 1, 1}, {kUpdateAfter, 1, std::nullopt}};
  Emit(Inserts(0, 3));
  Emit(update);
  Checkpoint();
  Read(2);
  output().StoreDelivery();
  Read();
  Reopen();
  EXPECT_EQ(output().Rewind().rows, 2);
  EXPECT_EQ(Read(), (Changes{{kInsert, 2, 2}, update[0], update[1]}));
}

TEST_F(Checkpoints, WhatWasPreparedIsGivenBackUntilItIsCommitted) {
  Emit(Inserts(0, 3));
  Checkpoint();
  Read();
  output().StoreDelivery("blocks", /*is_last=*/true);
  Reopen();
  EXPECT_THAT(output().Rewind(), testing::FieldsAre(3, "blocks", true));
  output().StoreDelivery({}, /*is_last=*/true);
  Reopen();
  EXPECT_THAT(output().Rewind(), testing::FieldsAre(3, "", true));
}

TEST_F(Checkpoints, WhatADeadRunWroteAfterItsLastCheckpointNeverCounts) {
  Emit(Inserts(0, 1));
  Checkpoint();
  Put("dead", "value");
  SaveState();
  Emit(Inserts(100, 5));
  // This keeps those records from being cut off.
  Read();
  output().StoreDelivery("something");
  Reopen();
  Put("live", "value");
  Emit(Inserts(1, 2));
  Checkpoint();
  Reopen();
  EXPECT_EQ(Get("dead"), "");
  EXPECT_EQ(Get("live"), "value");
  EXPECT_EQ(Read(), Inserts(1, 2));
}

TEST_F(Checkpoints, APowerCutAtAnyByteLeavesTheLastCheckpointOrTheNext) {
  Put("key", "old");
  Checkpoint();
  const std::string head = Load("head");
  const size_t synced = Load(kFirstSegment).size();
  Put("key", "new");
  Emit(Inserts(0, 1));
  Checkpoint();
  const std::string log = Load(kFirstSegment);
  for (size_t size = synced; size <= log.size(); size += size + 40 < log.size() ? 13 : 1) {
    Store("head", head);
    Store(kFirstSegment, log.substr(0, size) + std::string(size % 2 * 50, '\xAA'));
    Reopen();
    ASSERT_EQ(Get("key"), size == log.size() ? "new" : "old") << size;
    ASSERT_EQ(Read().size(), size == log.size() ? 1 : 0) << size;
  }
}

TEST_F(Checkpoints, AnyDamageToWhatWasSyncedIsAnError) {
  for (const char* const value : {"old", "new"}) {
    Put("key", value);
    Checkpoint();
  }
  for (const char* const name : {"head", kFirstSegment}) {
    const std::string bytes = Load(name);
    for (size_t i = 0; i < bytes.size(); ++i) {
      std::string flipped = bytes;
      flipped[i] ^= 4;
      for (const std::string& damaged : {flipped, bytes.substr(0, i)}) {
        Store(name, damaged);
        EXPECT_FAILS(kContinuity, Reopen()) << name << " at " << i;
      }
    }
    Store(name, bytes);
  }
  Reopen();
  EXPECT_EQ(Get("key"), "new");
}

TEST_F(Checkpoints, OneCostsWhatChanged) {
  for (int key = 0; key < 20'000; ++key) Put(std::to_string(key), "a value");
  Checkpoint();
  const int64_t whole = BytesOnDisk();
  Checkpoint();
  EXPECT_EQ(BytesOnDisk(), whole);
  Put("7", "another");
  Checkpoint();
  EXPECT_LT(BytesOnDisk(), whole + 200);
}

TEST_F(Checkpoints, TheLogStaysSmallAndWholeAsItIsRewritten) {
  std::mt19937 random(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-generator-seed)
  std::map<std::string, std::string> model;
  Put("never changed", "value");
  Emit(Inserts(0, 3));
  Checkpoint();
  Read();
  output().StoreDelivery();
  for (int round = 0; round < 200; ++round) {
    for (int change = 0; change < 100; ++change) {
      const std::string key = std::to_string(random() % 1000);
      Put(key, model[key] = std::string(random() % 3 * 10'000, static_cast<char>(random())));
    }
    Checkpoint();
    ASSERT_LT(BytesOnDisk(), 110 << 20);
    if (round % 29 != 0) continue;
    Reopen();
    for (const auto& [key, value] : model) ASSERT_EQ(Get(key), value) << round;
    ASSERT_EQ(Get("never changed"), "value");
    ASSERT_EQ(output().Rewind().rows, 3);
  }
}

TEST_F(Checkpoints, RowsThatAreNotDeliveredOutliveAnyRewriting) {
  Emit(Inserts(0, 3));
  for (char round = 0; round < 70; ++round) {
    Put("key", std::string(1 << 20, round));
    Checkpoint();
  }
  Reopen();
  EXPECT_EQ(Read(), Inserts(0, 3));
}

TEST_F(Checkpoints, OldFilesGoAFewAtATime) {
  Emit(Inserts(0, 3));
  for (char round = 0; round < 100; ++round) {
    Put("key", std::string(1 << 20, round));
    Checkpoint();
  }
  Read();
  output().StoreDelivery();
  for (char round = 0; round < 10; ++round) {
    const int64_t before = BytesOnDisk();
    Put("key", {round});
    Checkpoint();
    EXPECT_LT(before - BytesOnDisk(), 35 << 20);
  }
  EXPECT_LT(BytesOnDisk(), 55 << 20);
  Reopen();
  EXPECT_EQ(Get("key"), "\x09");
  EXPECT_EQ(output().Rewind().rows, 3);
}

TEST(StoredSplit, OfAStreamMayLackItsLastCommit) {
  auto split = std::get<postgres::StreamSplit>(postgres::ParseSplit(
      R"({"stream":{"anchor":"","position":{"changes":2,"lsn":900},"publication":"p",)"
      R"("seeks_start":false,"server":"system 1, database 5","slot":"s","start_is_covered":false,)"
      R"("start_micros":0,"tables":[]},"version":3})"));
  EXPECT_EQ(split.position.lsn, 900);
  EXPECT_EQ(split.last_commit, postgres::LastCommit());

  split.last_commit = {800, 7};
  const auto stored = postgres::ParseSplit(postgres::Serialize(split));
  EXPECT_EQ(std::get<postgres::StreamSplit>(stored).last_commit, split.last_commit);
}

}  // namespace
}  // namespace tailrace::test
