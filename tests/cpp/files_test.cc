#include "tailrace/files.h"

#include <unistd.h>

#include <filesystem>

#include "files/connectors.h"
#include "files/write/publication.h"
#include "source_conformance.h"
#include "support/checks.h"
#include "support/driver.h"

namespace tailrace::test {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;

class Folder final : public Backend {
 public:
  explicit Folder(const std::string& format, Options options = {}) : options_(std::move(options)) {
    static int count = 0;
    path_ = fs::temp_directory_path() /
            ("files-" + std::to_string(getpid()) + "-" + std::to_string(++count));
    fs::create_directory(path_);
    options_.insert({{"path", path_}, {"format", format}});
  }

  ~Folder() override { fs::remove_all(path_); }

  const fs::path& path() const { return path_; }

  /// Each call makes a new sink, as another process would.
  std::shared_ptr<const Sink> MakeSink() override { return files::MakeFileSink(options_); }

  Committable Prepare(const Changes& rows) {
    const auto sink = MakeSink();
    const auto writer = sink->CreateWriter(request_, {});
    writer->Write(ToBatch(rows));
    return writer->Prepare();
  }

  void Commit(const Committable& prepared) { MakeSink()->Commit(prepared, request_, {}); }

  std::shared_ptr<const Source> MakeSource(Read /*read*/) override {
    return files::MakeFileSource(options_, {IdAndValue()});
  }

  Changes Contents() override { return Sorted(Driver(MakeSource({})).Scan()); }
  void Load(const Changes& rows) override { Commit(Prepare(rows)); }

  /// A file is never changed, so a write is a new one.
  std::function<void()> Stage(const Changes& writes) override {
    return [this, prepared = Prepare(Inserts(writes.back().id, 1))] { Commit(prepared); };
  }

  /// Enough for a split to come in several batches.
  Traits traits() const override {
    return {.rows_worth_splitting = 200'000,
            .resumes_scans = true,
            .scans_one_moment = true,
            .caps_batches = false};
  }

  int ShardOf(int64_t /*id*/) const override { return 0; }
  std::optional<int64_t> OldestKeptPosition() override { return std::nullopt; }

 private:
  Options options_;
  fs::path path_;
  WriteRequest request_{.schema = IdAndValue(), .replays = true};
};

BackendCase Case(const std::string& name, const std::string& format, const Options& options) {
  return {name, [=] { return std::make_unique<Folder>(format, options); }};
}

INSTANTIATE_TEST_SUITE_P(
    Files, ScanConformance,
    testing::Values(
        Case("Parquet", "parquet",
             {{"parquet.block.size", "1000000"}, {"source.split-size", "1mb"}}),
        Case("Json", "json", {{"source.split-size", "3mb"}}),
        Case("Csv", "csv", {{"csv.header", "true"}, {"sink.rolling-policy.file-size", "1200kb"}}),
        Case("DecodedCsv", "csv",
             {{"source.encoding", "CP1252"}, {"sink.rolling-policy.file-size", "1200kb"}})),
    testing::PrintToStringParamName());

// Files have no changes to follow.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(StreamConformance);

TEST(FileSource, AFileThatChangedSinceTheCheckpointIsNotResumed) {
  Folder folder("json");
  folder.Load(Inserts(1, 100'000));
  Driver driver(folder.MakeSource({}));
  driver.Read(1);
  const Driver::Checkpoint saved = driver.Save();
  fs::resize_file(fs::directory_iterator(folder.path())->path(), 2'000'000);
  driver.Restart(saved);
  EXPECT_FAILS(kContinuity, driver.Step());
  EXPECT_FAILS(kContinuity, driver.ReplaceReaders({saved.state}, 1));
  EXPECT_FAILS(kContinuity, driver.Restart({saved.id, saved.splits.at(0), {}}));
}

TEST(FileSource, AMonitoredFolderGivesEachRowOnceAcrossRestarts) {
  Folder folder("json", {{"source.monitor-interval", "1ms"}});
  folder.Load(Inserts(1, 100'000));
  Driver driver(folder.MakeSource({}));
  Changes read = driver.Read(1);
  folder.Load(Inserts(100'001, 10));
  while (read.size() < 100'010 && !HasFailure()) {
    driver.Restart(driver.Save());
    Append(read, driver.Read(1));
  }
  driver.Restart(driver.Save());
  folder.Load(Inserts(100'011, 1));
  Append(read, driver.Read(1));
  EXPECT_EQ(Sorted(read), Inserts(1, 100'011));
}

TEST(FileSink, NothingShowsBeforeTheCommitAndASecondChangesNothing) {
  Folder folder("parquet");
  const Committable prepared = folder.Prepare(Inserts(1, 3));
  EXPECT_THAT(folder.Contents(), IsEmpty());
  folder.Commit(prepared);
  folder.Commit(prepared);
  EXPECT_EQ(folder.Contents(), Inserts(1, 3));
  EXPECT_FAILS(kContinuity, folder.Commit(prepared.substr(1)));
}

TEST(FileSink, AnOldOverwriteThatIsCommittedAgainLeavesANewerOne) {
  Folder folder("csv", {{"sink.mode", "overwrite"}});
  folder.Load(Inserts(1, 1));
  const Committable older = folder.Prepare(Inserts(2, 1));
  EXPECT_EQ(folder.Contents(), Inserts(1, 1));
  folder.Commit(older);
  folder.Load(Inserts(3, 1));
  folder.Commit(older);
  EXPECT_EQ(folder.Contents(), Inserts(3, 1));
}

TEST(FileSink, ACommitThatWasCutShortIsFinished) {
  Folder folder("csv", {{"sink.mode", "overwrite"}, {"sink.rolling-policy.file-size", "1"}});
  folder.Load(Inserts(10, 1));
  const Committable prepared = folder.Prepare(Inserts(1, 3));
  const auto publication = files::Publication::From(prepared);
  fs::rename(publication.StagedPath(0), publication.targets.at(0));
  folder.Commit(prepared);
  EXPECT_EQ(folder.Contents(), Inserts(1, 3));
  EXPECT_FALSE(fs::exists(publication.staging));
}

TEST(FileSink, AnOverwriteThatResumesBehindItsRowsDoesNotRemoveThem) {
  Folder folder("csv", {{"sink.mode", "overwrite"}});
  folder.Load(Inserts(1, 3));
  const auto sink = folder.MakeSink();
  const auto writer = sink->CreateWriter({.schema = IdAndValue(), .replays = true}, {});
  writer->Resume({"job"}, 3);
  EXPECT_EQ(writer->Prepare(), "");
}

TEST(Datagen, ARestoredReadGivesTheSameRows) {
  Driver driver(files::MakeDatagenSource({{"rows-per-second", "1000000"},
                                          {"fields.id.kind", "sequence"},
                                          {"fields.id.start", "1"},
                                          {"fields.id.end", "50000"},
                                          {"fields.value.null-rate", "0.5"}},
                                         {IdAndValue()}));
  const size_t before = driver.Read(1).size();
  const Driver::Checkpoint saved = driver.Save();
  const Changes rest = driver.Read(50'000 - before);
  driver.Restart(saved);
  EXPECT_EQ(driver.Read(rest.size(), Driver::Upset::kReturn), rest);
}

TEST(FilesApi, GeneratedRowsGoThroughParquetAndJson) {
  Folder folder("json");
  const std::string parquet = folder.path() / "_parquet";
  const Options counting{{"fields.id.kind", "sequence"},
                         {"fields.id.start", "1"},
                         {"fields.id.end", "5"},
                         {"fields.value.min", "2"},
                         {"fields.value.max", "2"}};
  ReadGeneric("datagen", counting, {IdAndValue()}).Write(ToParquet(parquet)).Wait();
  ReadParquet(parquet).Filter(Col("id") == 2).Write(ToJson(folder.path())).Wait();
  EXPECT_EQ(ChangesOf(ReadJson(folder.path(), {IdAndValue()}).Execute().Next().value()),
            Inserts(2, 1));
}

}  // namespace
}  // namespace tailrace::test
