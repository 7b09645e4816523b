#include <arrow/record_batch.h>

#include <deque>
#include <random>

#include "connector/declaration.h"
#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "core/stored.h"
#include "files/connectors.h"
#include "files/trial/generator.h"

namespace tailrace::files {
namespace {

constexpr int kVersion = 1;
constexpr int64_t kEndless = INT64_MAX;
constexpr int64_t kRowsPerSplit = 1 << 20;

/// The rows from `next` to before `end`.
struct Rows {
  uint64_t seed = 0;
  int64_t next = 0;
  int64_t end = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rows, seed, next, end)

Rows RowsOf(const Split& split) { return UnpackAs<Rows>(kVersion, "rows", split); }
Split SplitOf(const Rows& rows) { return Pack(kVersion, "rows", rows); }

struct Recipe {
  Recipe(OptionReader& read, Schema columns)
      : schema(std::move(columns)),
        rows_per_second(
            read.Integer({"rows-per-second", "", "The most, of all threads together."}, 1, 10'000)),
        rows(read.Integer({"number-of-rows", "", "Without it or a sequence, the read is endless."},
                          0)
                 .value_or(kEndless)),
        most_readers(read.Integer({"scan.parallelism", "", "Fewer threads than the job's."}, 1)
                         .value_or(INT64_MAX)) {
    for (const Field& field : schema) {
      generators.push_back(MakeGenerator(read, field));
      rows = std::min(rows, generators.back().length.value_or(kEndless));
    }
    read.RejectUnknown();
  }

  /// One keeps a sequence in order, and is enough for a slow or a short read.
  int Readers(const JobConfig& config) const {
    const int64_t useful = std::min(std::min(rows, rows_per_second) / kRowsPerSplit, most_readers);
    return static_cast<int>(std::clamp<int64_t>(useful, 1, config.parallelism));
  }

  Schema schema;
  int64_t rows_per_second;
  int64_t rows;
  int64_t most_readers;
  std::vector<Generator> generators;
};

class Enumerator final : public SplitEnumerator {
 public:
  Enumerator(std::deque<Rows> waiting, int readers)
      : waiting_(std::move(waiting)), readers_(readers) {}

  int parallelism() const override { return readers_; }

  std::optional<Split> NextSplit() override {
    if (waiting_.empty()) return std::nullopt;
    Rows split = waiting_.front();
    split.end = split.next + std::min(kRowsPerSplit, split.end - split.next);
    waiting_.front().next = split.end;
    if (split.end == waiting_.front().end) waiting_.pop_front();
    return SplitOf(split);
  }

  bool exhausted() const override { return waiting_.empty(); }
  bool is_scanning() const override { return false; }
  void OnSplitFinished(const Split& /*split*/) override {}
  void OnSplitReturned(const Split& split) override { waiting_.push_front(RowsOf(split)); }
  bool awaits_checkpoint() const override { return false; }
  std::string SaveState(CheckpointId /*checkpoint*/) override {
    return Pack(kVersion, "waiting", waiting_);
  }
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}
  void KeepAlive() override {}

 private:
  std::deque<Rows> waiting_;
  int readers_;
};

/// Lets rows through at a steady rate, and makes up for at most a second that was not used.
class Pacer {
 public:
  explicit Pacer(double rows_per_second) : rate_(rows_per_second) {}

  /// Up to `wanted`, which may be none.
  int64_t Take(int64_t wanted, const std::stop_token& stop) {
    // Waiting a step for more keeps the batches from shrinking to a row each.
    constexpr std::chrono::milliseconds kStep(5);
    if (Refill() < static_cast<double>(wanted)) Sleep(kStep, stop);
    const auto taken = static_cast<int64_t>(std::min(Refill(), static_cast<double>(wanted)));
    allowed_ -= static_cast<double>(taken);
    return taken;
  }

 private:
  double Refill() {
    const Deadline now = Clock::now();
    const double earned = rate_ * InSeconds(now - std::exchange(refilled_, now));
    return allowed_ = std::min(allowed_ + earned, rate_ + 1);
  }

  double rate_;
  double allowed_ = 1;
  Deadline refilled_ = Clock::now();
};

class Reader final : public SourceReader {
 public:
  Reader(const Recipe& recipe, const Schema& columns, JobContext context)
      : schema_(ToArrow(columns)),
        context_(std::move(context)),
        pacer_(static_cast<double>(recipe.rows_per_second) / recipe.Readers(context_.config)) {
    for (const Field& column : columns) {
      generators_.push_back(recipe.generators[IndexOf(recipe.schema, column.name)]);
      row_bytes_ += generators_.back().bytes;
    }
  }

  void AddSplit(const Split& split) override { splits_.push_back(RowsOf(split)); }

  Polled Poll(Deadline /*deadline*/) override {
    constexpr int64_t kBytesPerBatch = 1 << 20;
    const int64_t batch_rows = std::clamp<int64_t>(kBytesPerBatch / row_bytes_, 1, 1 << 16);
    Rows& split = splits_.front();
    const int64_t count = pacer_.Take(std::min(batch_rows, split.end - split.next), context_.stop);
    Polled polled;
    if (count > 0) {
      arrow::ArrayVector columns;
      for (const Generator& generator : generators_) {
        columns.push_back(
            generator.make({split.seed, split.next, count, context_.config.time_zone}));
      }
      polled.batches.emplace_back(arrow::RecordBatch::Make(schema_, count, std::move(columns)));
    }
    split.next += count;
    if (split.next == split.end) {
      polled.finished.push_back(SplitOf(split));
      splits_.pop_front();
    }
    return polled;
  }

  std::vector<Split> SaveSplits(CheckpointId /*checkpoint*/) override {
    std::vector<Split> saved;
    for (const Rows& split : splits_) saved.push_back(SplitOf(split));
    return saved;
  }

  void OnIdle() override {}
  void KeepAlive() override {}
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}

 private:
  std::shared_ptr<arrow::Schema> schema_;
  JobContext context_;
  Pacer pacer_;
  std::vector<Generator> generators_;
  int64_t row_bytes_ = 1;
  std::deque<Rows> splits_;
};

class DatagenSource final : public Source, public Declared {
 public:
  DatagenSource(Recipe recipe, StreamProperties properties, bool skips_key, Options given)
      : recipe_(std::move(recipe)),
        properties_(std::move(properties)),
        skips_key_(skips_key),
        given_(std::move(given)) {}

  const StreamProperties& properties() const override { return properties_; }
  bool caps_batches() const override { return false; }

  Names Describe(const ReadRequest& request) const override {
    Names lines{fmt::format("Generate {} rows, up to {} a second",
                            properties_.bounded ? fmt::to_string(recipe_.rows) : "endless",
                            recipe_.rows_per_second),
                "columns: " + Join(NamesOf(request.columns))};
    if (skips_key_) lines.emplace_back("skipped: primary_key (random values repeat)");
    return lines;
  }

  std::string Identity() const override {
    Names parts{"datagen"};
    for (const auto& [key, value] : given_) {
      if (key == "number-of-rows" || key.starts_with("fields."))
        parts.push_back(fmt::format("{}={}", key, value));
    }
    return Join(parts);
  }

  Declaration Declare() const override { return {"datagen", "datagen", given_, properties_.key}; }

  ReadPreview Preview(const ReadRequest& /*request*/,
                      const JobContext& /*context*/) const override {
    Fail(ErrorKind::kUnsupported, "No server makes these rows, so there is no query or estimate.");
  }

  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& /*request*/,
                                                    const JobContext& context) const override {
    const Rows all{std::random_device()(), 0, recipe_.rows};
    return std::make_unique<Enumerator>(std::deque{all}, recipe_.Readers(context.config));
  }

  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& /*request*/,
                                                     const JobContext& context,
                                                     const std::string& state) const override {
    return std::make_unique<Enumerator>(UnpackAs<std::deque<Rows>>(kVersion, "waiting", state),
                                        recipe_.Readers(context.config));
  }

  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const override {
    return std::make_unique<Reader>(recipe_, request.columns, context);
  }

 private:
  Recipe recipe_;
  StreamProperties properties_;
  bool skips_key_;
  Options given_;
};

}  // namespace

std::shared_ptr<const Source> MakeDatagenSource(const Options& options, TableDefinition table) {
  Require(table.schema.has_value(), "datagen needs a schema.");
  StreamProperties properties =
      PropertiesOf(std::move(table.schema).value(), table.primary_key, true);
  OptionReader read(options);
  Recipe recipe(read, properties.schema);
  properties.bounded = recipe.rows != kEndless;
  // A plan relies on a key being unique, which only a sequence is.
  const bool skips_key =
      !properties.key.empty() && std::ranges::none_of(properties.key, [&](const std::string& name) {
        return recipe.generators[IndexOf(recipe.schema, name)].length.has_value();
      });
  if (skips_key) properties.key.clear();
  return std::make_shared<DatagenSource>(std::move(recipe), std::move(properties), skips_key,
                                         options);
}

std::vector<OptionInfo> DatagenDeclarations() {
  // Which options a field has depends on its type and its kind.
  const Options sequence{
      {"fields.#.kind", "sequence"}, {"fields.#.start", "0"}, {"fields.#.end", "0"}};
  std::vector<OptionInfo> all;
  for (const auto& [type, options] : {std::pair(DataType::Int64(), Options()),
                                      {DataType::Int64(), sequence},
                                      {DataType::String(), {}},
                                      {DataType::Timestamp(), {}}}) {
    OptionReader read(options);
    const Recipe recipe(read, {{"#", type}});
    for (const OptionInfo& option : read.declared()) {
      if (std::ranges::count(all, option.key, &OptionInfo::key) == 0) all.push_back(option);
    }
  }
  return all;
}

}  // namespace tailrace::files
