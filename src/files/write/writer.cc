#include "files/write/writer.h"

#include <arrow/io/file.h>
#include <arrow/record_batch.h>

#include <filesystem>
#include <map>
#include <random>

#include "connector/bad_rows.h"
#include "core/arrow_bridge.h"
#include "core/disk.h"
#include "core/fail.h"
#include "files/format/format.h"
#include "files/write/overwrite.h"
#include "files/write/partitioner.h"
#include "files/write/publication.h"

namespace tailrace::files {
namespace {

constexpr int64_t kMostRowsInGroup = 1 << 20;
/// Of all partitions together, unless one row group is to be larger.
constexpr int64_t kMostWaitingBytes = 128 << 20;
constexpr int64_t kTextGroupBytes = 1 << 20;
/// About what Arrow's own objects take for each column of a batch.
constexpr int64_t kBytesPerArray = 512;
constexpr size_t kMostOpenFiles = 64;

/// Unique, and in the order in which the writes started.
std::string NewWriteId() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{}-{:08x}", now / std::chrono::microseconds(1), std::random_device()());
}

class Writer final : public SinkWriter {
 public:
  Writer(FileOptions options, const WriteRequest& request, JobContext context)
      : options_(std::move(options)),
        context_(std::move(context)),
        stored_(Without(request.schema, options_.partition_by)),
        group_bytes_(std::min(options_.file_bytes, options_.format == FileFormat::kParquet
                                                       ? options_.parquet.group_bytes
                                                       : kTextGroupBytes)) {
    if (const auto found = StatusOf(options_.path); found && !found->is_folder) {
      Fail(ErrorKind::kSetup, "{} is a file, and path must name a folder to put files in.",
           Printable(options_.path));
    }
    // Better now than after all the work.
    if (replaces_whole_folder()) FilesToReplace(options_.path, options_.format);
    MakeFolders(options_.path);
  }

  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  ~Writer() override {
    folders_.clear();
    if (!next_.staging.empty()) RemoveFolder(next_.staging);
  }

  SinkNeeds needs() const override { return {.commit_interval = options_.commit_interval}; }

  void Resume(const Claim& claim, int64_t rows_before) override {
    staging_prefix_ += claim.name + '-';
    // All that was stored has been committed, so these hold only rows that will come again.
    NamingFile("list", options_.path, [&] {
      for (const auto& entry : std::filesystem::directory_iterator(options_.path)) {
        if (entry.path().filename().string().starts_with(staging_prefix_))
          RemoveFolder(entry.path());
      }
    });
    // An overwrite commits once, so it is done, and a second would remove what it wrote.
    if (rows_before > 0) options_.overwrites = false;
  }

  void Write(const ChangeBatch& changes) override {
    if (std::ranges::any_of(changes.kinds(),
                            [](RowKind kind) { return kind != RowKind::kInsert; })) {
      Fail(ErrorKind::kUnsupported,
           "Files take only inserts, and the frame has an update or delete.");
    }
    if (changes.num_rows() == 0) return;
    std::vector<PartitionRows> parts;
    bad_rows_.ForEachRun(changes, [&](const ChangeBatch& run, int64_t) {
      std::ranges::move(SplitByPartition(run.rows(), options_), std::back_inserter(parts));
    });
    for (const auto& [path, rows] : parts) {
      Add(folders_[path], path, rows);
      (*context_.metrics)["sink.rows_written"] += rows->num_rows();
    }
    while (waiting_bytes_ > std::max(kMostWaitingBytes, group_bytes_)) {
      auto& [path, fullest] = *std::ranges::max_element(
          folders_, {}, [](const auto& entry) { return entry.second.bytes; });
      WriteGroup(fullest, path);
    }
  }

  void Flush() override {}

  Committable Prepare() override {
    for (auto& [path, folder] : folders_) {
      WriteGroup(folder, path);
      Close(folder);
    }
    if (replaces_whole_folder()) folders_.try_emplace("");
    if (folders_.empty()) return {};
    for (const auto& [path, folder] : folders_) {
      if (options_.overwrites) ReplaceFilesIn(options_.path + path);
      if (!options_.success_file) continue;
      next_.markers.push_back(
          fmt::format("{}{}/{}", options_.path, path, options_.success_file.value()));
    }
    MakeStaging();
    Sync(next_.staging);
    folders_.clear();
    return std::exchange(next_, {}).ToBytes();
  }

 private:
  /// The rows of one partition that wait for a row group to fill, and its open file.
  struct Folder {
    std::vector<RecordBatchPtr> batches;
    int64_t rows = 0;
    int64_t bytes = 0;
    std::string staged_path;
    std::shared_ptr<arrow::io::FileOutputStream> file;
    std::unique_ptr<Encoder> encoder;
    Deadline last_written;
  };

  bool replaces_whole_folder() const {
    return options_.overwrites && options_.partition_by.empty();
  }

  void Add(Folder& folder, const std::string& path, const RecordBatchPtr& rows) {
    const int64_t row_bytes = 1 + (ReferencedBytes(*rows) / rows->num_rows());
    for (int64_t first = 0; first < rows->num_rows();) {
      const int64_t room = std::clamp<int64_t>((group_bytes_ - folder.bytes) / row_bytes, 1,
                                               kMostRowsInGroup - folder.rows);
      const int64_t count = folder.batches.emplace_back(rows->Slice(first, room))->num_rows();
      const int64_t bytes = (count * row_bytes) + (rows->num_columns() * kBytesPerArray);
      first += count;
      folder.rows += count;
      folder.bytes += bytes;
      waiting_bytes_ += bytes;
      if (count == room) WriteGroup(folder, path);
    }
  }

  void WriteGroup(Folder& folder, const std::string& path) {
    if (folder.batches.empty()) return;
    ThrowIfStopped(context_.stop);
    NamingFile("write to", options_.path, [&] {
      if (!folder.file) Open(folder, path);
      folder.encoder->Write(std::exchange(folder.batches, {}));
    });
    folder.rows = 0;
    waiting_bytes_ -= std::exchange(folder.bytes, 0);
    folder.last_written = Clock::now();
    if (Unwrap(folder.file->Tell()) >= options_.file_bytes) Close(folder);
  }

  void Open(Folder& folder, const std::string& path) {
    if (open_.size() == kMostOpenFiles) {
      Close(**std::ranges::min_element(open_, {}, &Folder::last_written));
    }
    MakeStaging();
    folder.staged_path = next_.StagedPath(next_.targets.size());
    next_.targets.push_back(fmt::format("{}{}/part-{}-{:06}.{}", options_.path, path, id_,
                                        files_made_++, NameOf(options_.format)));
    folder.file = Unwrap(arrow::io::FileOutputStream::Open(folder.staged_path));
    folder.encoder = MakeEncoder({options_, stored_, context_.config.time_zone, folder.file});
    open_.push_back(&folder);
  }

  void Close(Folder& folder) {
    if (!folder.file) return;
    NamingFile("write to", options_.path, [&] {
      folder.encoder->Finish();
      Check(folder.file->Close());
    });
    Sync(folder.staged_path);
    folder.encoder.reset();
    folder.file.reset();
    std::erase(open_, &folder);
    ++(*context_.metrics)["sink.files_written"];
  }

  void MakeStaging() {
    if (!next_.staging.empty()) return;
    next_.staging =
        fmt::format("{}/{}{}-{}", options_.path, staging_prefix_, id_, stagings_made_++);
    MakeFolders(next_.staging);
  }

  void ReplaceFilesIn(const std::string& folder) {
    for (std::string& file : FilesToReplace(folder, options_.format)) {
      // An earlier commit of this write is part of the new contents.
      if (file.find(id_) == std::string::npos) next_.replaced.push_back(std::move(file));
    }
  }

  FileOptions options_;
  JobContext context_;
  BadRows bad_rows_{context_};
  Schema stored_;
  int64_t group_bytes_;
  std::string id_ = NewWriteId();
  std::string staging_prefix_ = ".staged-";
  int64_t files_made_ = 0;
  int64_t stagings_made_ = 0;

  /// Those with rows since the last `Prepare`, by their paths below the write's own.
  std::map<std::string, Folder> folders_;
  std::vector<Folder*> open_;
  int64_t waiting_bytes_ = 0;
  Publication next_;
};

}  // namespace

std::unique_ptr<SinkWriter> MakeWriter(const FileOptions& options, const WriteRequest& request,
                                       const JobContext& context) {
  return std::make_unique<Writer>(options, request, context);
}

}  // namespace tailrace::files
