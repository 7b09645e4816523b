#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/http.h"
#include "maxcompute/sink.h"
#include "maxcompute/source.h"
#include "source_conformance.h"
#include "support/checks.h"
#include "support/driver.h"
#include "tailrace/tailrace.h"

namespace tailrace::test {
namespace {

using nlohmann::json;

/// A table (id, value) in the sandbox that scripts/support/with_server.py starts.
class MaxCompute final : public Backend {
 public:
  explicit MaxCompute(Options options = {}, bool is_partitioned = false)
      : options_(std::move(options)) {
    static int count = 0;
    table_ = fmt::format("t{}_{}", getpid(), ++count);
    options_.merge(Options{{"endpoint", login_["endpoint"]},
                           {"project", login_["project"]},
                           {"tableName", table_},
                           {"accessId", login_["access_id"]},
                           {"accessKey", login_["access_key"]}});
    json table{{"types", {{"id", "bigint"}, {"value", "bigint"}}}};
    if (is_partitioned) table["types"][table["partitioned_by"] = "ds"] = "string";
    if (options_.contains("enableUpsert")) table["primary_key"] = "id";
    Call("create_table", table);
    // Slow enough that a split is seen half read.
    Call("switches", {{"bytes_per_second", 1'000'000}});
  }

  const Options& options() const { return options_; }

  void Call(const std::string& name, json arguments) const {
    if (name != "switches") arguments["name"] = table_;
    const std::string body = arguments.dump();
    Http http({});
    Transfer transfer(
        http, login_["endpoint"],
        {.method = "POST",
         .path = "/sandbox/" + name,
         .headers = {{"Authorization", "Bearer " + login_["access_key"].get<std::string>()}},
         .body = body});
    while (!transfer.is_done()) http.Advance(Clock::now() + kPatience);
    EXPECT_EQ(transfer.status(), 200) << transfer.received().view();
  }

  void Write(const Changes& rows, const json& partition = nullptr) const {
    json data;
    for (const Change& row : rows) {
      data["id"].push_back(row.id);
      data["value"].push_back(row.value ? json(*row.value) : json());
    }
    Call("write", {{"data", data}, {"partition", partition}});
  }

  Traits traits() const override {
    return {.rows_worth_splitting = 40'000,
            .resumes_scans = true,
            .scans_one_moment = true,
            .writes_end_scans = true,
            .caps_batches = false};
  }

  std::shared_ptr<const Source> MakeSource(Read /*read*/) override {
    Options options = options_;
    options.erase("enableUpsert");
    return maxcompute::MakeSource(options, {IdAndValue()}, {});
  }

  std::shared_ptr<const Sink> MakeSink() override { return maxcompute::MakeSink(options_); }

  Changes Contents() override { return Sorted(Driver(MakeSource({})).Scan()); }
  void Load(const Changes& rows) override { Write(rows); }
  std::function<void()> Stage(const Changes& writes) override {
    return [this, writes] { Write(writes); };
  }

  int ShardOf(int64_t /*id*/) const override { return 0; }
  std::optional<int64_t> OldestKeptPosition() override { return std::nullopt; }

 private:
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  const json login_ = json::parse(std::getenv("TAILRACE_SANDBOX_ODPS"));
  std::string table_;
  Options options_;
};

BackendCase Case(const std::string& name, const Options& options) {
  return {name, [=] { return std::make_unique<MaxCompute>(options); }};
}

// It has no changes to follow, so StreamConformance does not apply.
INSTANTIATE_TEST_SUITE_P(MaxCompute, ScanConformance,
                         testing::Values(Case("Tunnel", {{"compressAlgorithm", "RAW"}}),
                                         Case("StorageApi",
                                              {{"useArrow", "true"}, {"splitSize", "200kb"}})),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(MaxCompute, LookupConformance, testing::Values(Case("Tunnel", {})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(MaxCompute, SinkConformance,
                         testing::Values(Case("Upsert", {{"enableUpsert", "true"}})),
                         testing::PrintToStringParamName());

TEST(MaxComputeSource, AnIncrementalReadGoesOnFromSavedStateAndRefusesDamagedState) {
  MaxCompute table({{"startPartition", "ds=1"}}, /*is_partitioned=*/true);
  table.Write(Inserts(1, 3), "ds=2");
  Driver driver(table.MakeSource({}));
  EXPECT_EQ(driver.Read(3), Inserts(1, 3));
  const Driver::Checkpoint saved = driver.Save();

  table.Write(Inserts(4, 2), "ds=1");
  driver.Restart(saved);
  EXPECT_EQ(driver.Read(2), Inserts(4, 2));
  table.Write(Inserts(6, 1), "ds=2");
  EXPECT_FAILS(kContinuity, driver.Restart(saved), driver.Step());
  EXPECT_FAILS(kContinuity, driver.Restart({saved.id, saved.state.substr(1), {}}));
  EXPECT_FAILS(kContinuity, driver.ReplaceReaders({saved.state}, 1));
}

TEST(MaxComputeSink, RowsShowOnlyAtACommitWhichAnotherSinkMayRepeat) {
  MaxCompute table;
  const WriteRequest request{IdAndValue()};
  auto writer = table.MakeSink()->CreateWriter(request, {});
  writer->Write(ToBatch(Inserts(1, 3)));
  const Committable prepared = writer->Prepare();
  EXPECT_EQ(writer->Prepare(), "");
  writer->Write(ToBatch(Inserts(4, 1)));
  writer.reset();
  EXPECT_THAT(table.Contents(), testing::IsEmpty());
  for (int i = 0; i < 2; ++i) table.MakeSink()->Commit(prepared, request, {});
  EXPECT_EQ(table.Contents(), Inserts(1, 3));
}

TEST(MaxComputeSink, AnOverwriteThatResumesBehindItsRowsDoesNotRemoveThem) {
  MaxCompute table(Options{{"overwrite", "true"}});
  for (const int64_t rows_before : {0, 3}) {
    const auto writer =
        table.MakeSink()->CreateWriter({.schema = IdAndValue(), .replays = true}, {});
    writer->Resume({"job"}, rows_before);
    EXPECT_EQ(writer->Prepare().empty(), rows_before > 0);
  }
}

TEST(MaxComputeApi, CopiesATable) {
  MaxCompute from;
  MaxCompute to;
  from.Load(Inserts(1, 5));
  ReadOdps(from.options()).Filter(Col("id") > 2).Write(ToOdps(to.options())).Wait();
  EXPECT_EQ(to.Contents(), Inserts(3, 3));
}

}  // namespace
}  // namespace tailrace::test
