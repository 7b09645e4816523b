#include "maxcompute/write/writer.h"

#include <absl/container/node_hash_map.h>
#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include <optional>
#include <set>

#include "connector/bad_rows.h"
#include "connector/merge.h"
#include "core/stored.h"
#include "maxcompute/client/workers.h"
#include "maxcompute/codec/bucket_hash.h"
#include "maxcompute/codec/record_encoder.h"
#include "maxcompute/write/fitter.h"
#include "maxcompute/write/upload.h"
#include "maxcompute/write/upsert_records.h"

namespace tailrace::maxcompute {

// The stored format: renaming a field here needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PreparedSession, partition, id, blocks, rows)

namespace {

using Mode = WriteOptions::Mode;
using std::chrono::seconds;

constexpr int kFormatVersion = 1;
constexpr const char* kCommittable = "maxcompute-commit";
constexpr const char* kRowsWritten = "sink.rows_written";

/// A body is kept until the service has taken it, since it may have to be sent again.
constexpr size_t kBytesInFlight = 96 << 20;
// Small packs let 32 requests run at once. But a table takes 500 blocks in five minutes, so the
// packs of a long write grow.
constexpr size_t kFirstPackBytes = 3 << 20;
constexpr int64_t kPacksPerDoubling = 64;
constexpr int64_t kMaxDoublings = 3;

void CommitSessions(const std::vector<PreparedSession>& sessions, const WriteOptions& options,
                    const JobContext& context) {
  Client client(options.login, options.retries, context.stop, context.metrics);
  std::set<std::string> partitions;
  Workers workers(
      static_cast<int>(std::min(options.concurrent_commits, context.config.max_requests)));
  for (const PreparedSession& session : sessions) {
    const auto commit = [&] {
      if (options.mode == Mode::kUpsert) {
        CommitUpsert(client, session, options);
      } else {
        CommitBlocks(client, session);
      }
      (*context.metrics)[kRowsWritten] += session.rows;
    };
    workers.Submit(commit, 0, &*partitions.insert(session.partition).first);
  }
  workers.WaitForAll();
}

/// Records on their way to becoming one request.
struct Bucket {
  std::optional<RecordPack> pack;
  Deadline opened_at;
  /// If the last pack was, the next one is given its room at once.
  bool was_full = false;
};

struct OpenPartition {
  std::unique_ptr<Upload> upload;
  std::vector<Bucket> buckets;
  int64_t sent_rows = 0;
};

class Writer final : public SinkWriter {
 public:
  Writer(WriteOptions options, const WriteRequest& request, const JobContext& context)
      : options_(std::move(options)),
        context_(context),
        commits_itself_(upserts() && request.replays),
        stop_(context.stop),
        fitter_(table_, options_.partition, request.schema, context.config.time_zone),
        columns_(upserts() ? WithUpsertColumns(table_.columns) : table_.columns),
        workers_(static_cast<int>(std::min(context.config.max_requests,
                                           options_.concurrent_uploads.value_or(INT64_MAX))),
                 kBytesInFlight) {
    if (upserts()) FindKey();
    options_.awaits_commit |= commits_itself_;
    bad_rows_ = BadRows(context, key_);
    if (is_fixed()) CheckPartition(fitter_.fixed_values());
    // Even with no rows, it is to be replaced.
    if (options_.overwrites && is_fixed()) PartitionOf(fitter_.fixed_values());
  }

  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() override { stop_.Request(); }

  SinkNeeds needs() const override {
    const Duration interval = options_.flush_interval.value_or(Duration());
    return {.key = key_, .commit_interval = interval > Duration() ? interval : seconds(30)};
  }

  void CheckTakesReinsertion() const override {
    if (!options_.updates_partially) return;
    Fail(ErrorKind::kUnsupported,
         "{}, and {} would then lose the row's other columns. Set execution.target to local.",
         kReinsertion, options_.login.label());
  }

  void Resume(const Claim& /*claim*/, int64_t rows_before) override {
    if (rows_before == 0) return;
    // An overwrite commits once, so it is done, and a second would remove what it wrote.
    options_.overwrites = false;
    partitions_.clear();
  }

  void Write(const ChangeBatch& changes) override {
    workers_.ThrowIfFailed();
    if (changes.num_rows() > 0) Append(upserts() ? WithoutReplacedRows(changes, key_) : changes);
    Flush();
  }

  void Flush() override {
    workers_.ThrowIfFailed();
    // Only a stream shows rows any sooner for their being sent early.
    const Duration linger =
        options_.flush_interval.value_or(options_.mode == Mode::kStream ? seconds(1) : Duration());
    const Deadline overdue = linger > Duration() ? Clock::now() - linger : Deadline::min();
    std::multimap<size_t, std::pair<OpenPartition*, size_t>, std::greater<>> by_size;
    size_t total = 0;
    for (auto& [values, partition] : partitions_) {
      partition.upload->KeepAlive();
      for (size_t i = 0; i < partition.buckets.size(); ++i) {
        const Bucket& bucket = partition.buckets[i];
        if (bucket.opened_at <= overdue) Send(partition, i);
        if (!bucket.pack) continue;
        by_size.emplace(bucket.pack->size(), std::pair(&partition, i));
        total += bucket.pack->size();
      }
    }
    for (auto largest = by_size.begin(); std::cmp_greater(total, options_.buffer_bytes);
         ++largest) {
      total -= largest->first;
      Send(*largest->second.first, largest->second.second);
    }
  }

  Committable Prepare() override {
    for (auto& [values, partition] : partitions_) {
      for (size_t i = 0; i < partition.buckets.size(); ++i) Send(partition, i);
    }
    workers_.WaitForAll();
    std::vector<PreparedSession> sessions;
    for (auto& [values, partition] : partitions_) {
      std::vector<PreparedSession> its = partition.upload->Prepare();
      if (!its.empty()) its.back().rows = partition.sent_rows;
      std::ranges::move(its, std::back_inserter(sessions));
    }
    partitions_.clear();
    if (sessions.empty()) return {};
    if (!commits_itself_) return Pack(kFormatVersion, kCommittable, sessions);
    CommitSessions(sessions, options_, context_);
    return {};
  }

 private:
  bool upserts() const { return options_.mode == Mode::kUpsert; }
  bool is_fixed() const { return !Contains(fitter_.fixed_values(), ""); }

  void FindKey() {
    for (const std::string& name : FindPrimaryKey(client_)) {
      const int index = key_columns_.emplace_back(FindNamed(table_.columns, name));
      const auto source = index < 0 ? std::nullopt : fitter_.SourceOf(index);
      if (!source) {
        Fail(ErrorKind::kSchema,
             "An upsert of {} needs its key column '{}', which the frame lacks.", table_.label,
             name);
      }
      key_.push_back(*source);
    }
    if (key_.empty()) {
      Fail(ErrorKind::kSetup,
           "{} has no primary key, and only a Delta table takes upserts. Create it with a PRIMARY "
           "KEY and 'transactional'='true', or append to it.",
           table_.label);
    }
    std::ranges::move(fitter_.DynamicColumns(), std::back_inserter(key_));
  }

  /// A delete or a partial update needs no more than the key.
  std::vector<bool> RequiredColumns(const ChangeBatch& changes) const {
    std::vector<bool> required;
    for (int i = 0; i < std::ssize(table_.columns); ++i) {
      const bool refuses_null = !table_.columns[i].nullable && !options_.updates_partially;
      required.push_back(Contains(key_columns_, i) || (refuses_null && AddsNull(changes, i)));
    }
    return required;
  }

  /// True if a change that is no retraction lacks a value for the column.
  bool AddsNull(const ChangeBatch& changes, int column) const {
    const auto source = fitter_.SourceOf(column);
    const ArrayPtr values = source ? changes.rows()->GetColumnByName(*source) : nullptr;
    if (values && values->null_count() == 0) return false;
    for (int64_t row = 0; row < changes.num_rows(); ++row) {
      if (!IsRetraction(changes.kind(row)) && (!values || values->IsNull(row))) return true;
    }
    return false;
  }

  void Append(const ChangeBatch& given) {
    arrow::ArrayVector arrays;
    arrow::ArrayVector levels;
    const ChangeBatch changes = bad_rows_.Sift(given, [&](const ChangeBatch& run) {
      arrays = fitter_.Fit(*run.rows(), RequiredColumns(run));
      levels = fitter_.LevelsOf(*run.rows());
      ForEachPartitionRun(levels, run.num_rows(),
                          [&](const Names& values, int64_t) { CheckPartition(values); });
    });
    if (changes.num_rows() == 0) return;
    std::vector<Run> runs;
    ForEachPartitionRun(levels, changes.num_rows(), [&](const Names& values, int64_t first) {
      if (!runs.empty()) runs.back().end = first;
      runs.push_back({&PartitionOf(values), changes.num_rows()});
    });
    std::vector<uint32_t> hashes;
    if (upserts()) {
      const Bucketing& bucketing = runs.front().partition->upload->bucketing();
      hashes = HashKeys(table_.columns, arrays, bucketing.key, bucketing.hasher);
      AddUpsertValues(changes, bucketing.column_ids, arrays);
    }
    const Records records(columns_, std::move(arrays));
    int64_t row = 0;
    for (const auto& [partition, end] : runs) {
      for (; row < end; ++row) {
        const size_t index = hashes.empty() ? 0 : hashes[row] % partition->buckets.size();
        Bucket& bucket = partition->buckets[index];
        if (!bucket.pack) {
          bucket.pack = NewPack(bucket, partitions_.size() * partition->buckets.size());
          bucket.opened_at = Clock::now();
        }
        bucket.pack->Append(records, row);
        if (bucket.pack->size() >= pack_bytes_) Send(*partition, index);
      }
    }
  }

  /// The room that a pack keeps spare counts against no limit, so many packs must keep little.
  RecordPack NewPack(const Bucket& bucket, size_t open_buckets) const {
    const size_t share = options_.buffer_bytes / open_buckets;
    if (open_buckets > 1 && share / 4 < pack_bytes_) {
      return RecordPack::Compact(options_.compression, share / 8);
    }
    return RecordPack(options_.compression,
                      bucket.was_full ? std::min(pack_bytes_, kBytesInFlight) : 0);
  }

  /// Neighbouring rows of one partition.
  struct Run {
    OpenPartition* partition;
    int64_t end;
  };

  /// Calls `visit` with the partition's values and the first row of each run.
  template <typename Visit>
  void ForEachPartitionRun(const arrow::ArrayVector& levels, int64_t rows, Visit visit) const {
    Names values = fitter_.fixed_values();
    for (int64_t row = 0, end = is_fixed() ? 1 : rows; row < end; ++row) {
      bool is_new = row == 0;
      for (size_t i = 0; i < levels.size(); ++i) {
        if (!levels[i]) continue;
        const auto value = static_cast<const arrow::BinaryArray&>(*levels[i]).GetView(row);
        if (value == values[i]) continue;
        values[i] = value;
        is_new = true;
      }
      if (is_new) visit(values, row);
    }
  }

  void CheckPartition(const Names& values) const {
    if (std::ranges::all_of(values, IsPartitionValue)) return;
    Fail(ErrorKind::kData,
         "Invalid partition spec for {}. A value cannot be empty, begin or end with a space, or "
         "hold '=', ',', '/' or a quote.",
         table_.Label(values));
  }

  OpenPartition& PartitionOf(const Names& values) {
    if (const auto open = partitions_.find(values); open != partitions_.end()) return open->second;
    if (std::ssize(partitions_) >= options_.max_partitions) {
      Fail(ErrorKind::kData,
           "Too many dynamic partitions: {} is beyond the {} that one commit may have. Raise "
           "dynamic_partition_limit.",
           table_.Label(values), options_.max_partitions);
    }
    auto upload = Start({client_, options_, table_, values});
    std::vector<Bucket> buckets(upload->bucketing().count);
    return partitions_[values] = {std::move(upload), std::move(buckets)};
  }

  std::unique_ptr<Upload> Start(UploadTarget target) {
    if (upserts()) return StartUpsert(std::move(target));
    if (options_.mode == Mode::kStream) return StartStreamUpload(std::move(target));
    const bool overwrites = options_.overwrites && overwritten_.insert(target.partition).second;
    return StartBlockUpload(std::move(target), overwrites);
  }

  void Send(OpenPartition& partition, size_t index) {
    Bucket& bucket = partition.buckets[index];
    if (!bucket.pack) return;
    bucket.was_full = bucket.pack->size() >= pack_bytes_;
    const int64_t records = bucket.pack->count();
    auto body = std::make_shared<const Body>(Body{std::move(*bucket.pack).Finish(), records});
    bucket.pack.reset();
    const size_t bytes = body->bytes.size();
    const auto work = [this, records, send = partition.upload->Sender(index, std::move(body))] {
      send();
      if (options_.mode == Mode::kStream) (*context_.metrics)[kRowsWritten] += records;
    };
    workers_.Submit(work, bytes, upserts() ? &bucket : nullptr);
    partition.sent_rows += records;
    if (!options_.pack_bytes && options_.mode == Mode::kBlock) {
      pack_bytes_ = kFirstPackBytes << std::min(++sent_packs_ / kPacksPerDoubling, kMaxDoublings);
    }
  }

  WriteOptions options_;
  JobContext context_;
  /// The service forgets an upsert's session once it is committed, and also once it is abandoned,
  /// so a later run could not tell which. But the same changes may be applied again, so none is
  /// stored.
  bool commits_itself_;
  ChildStop stop_;
  Client client_{options_.login, options_.retries, stop_.token(), context_.metrics};
  Table table_ = DescribeTable(client_);
  Fitter fitter_;
  /// Of a record.
  std::vector<Column> columns_;

  /// Of an upsert: the frame's names, and the positions among the table's columns.
  Names key_;
  std::vector<int> key_columns_;
  BadRows bad_rows_;

  size_t pack_bytes_ = options_.pack_bytes.value_or(kFirstPackBytes);
  int64_t sent_packs_ = 0;
  std::set<Names> overwritten_;
  absl::node_hash_map<Names, OpenPartition> partitions_;
  /// Last, so that its threads end before what they use.
  Workers workers_;
};

}  // namespace

std::unique_ptr<SinkWriter> MakeWriter(const WriteOptions& options, const WriteRequest& request,
                                       const JobContext& context) {
  return std::make_unique<Writer>(options, request, context);
}

void Commit(const Committable& prepared, const WriteOptions& options, const JobContext& context) {
  const auto sessions =
      UnpackAs<std::vector<PreparedSession>>(kFormatVersion, kCommittable, prepared);
  CommitSessions(sessions, options, context);
}

}  // namespace tailrace::maxcompute
