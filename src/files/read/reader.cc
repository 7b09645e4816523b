#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include <deque>

#include "core/arrow_bridge.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/log.h"
#include "core/schema.h"
#include "files/format/conform.h"
#include "files/format/format.h"
#include "files/read/read.h"

namespace tailrace::files {
namespace {

/// What has become of a listed file. Throws unless that is nothing, or the job ignores it.
Removal FindRemoval(const ListedFile& file, const JobContext& context) {
  const auto now = StatusOf(file.path);
  if (now && now->size == file.size && now->modified == file.modified) return Removal::kNone;
  const Removal removal = now ? Removal::kTruncate : Removal::kDroppedPartition;
  if (Ignores(context, removal)) return removal;
  Fail(ErrorKind::kContinuity,
       "it has {} since it was listed. Write each file under a name that starts with '.', and "
       "rename it once it is whole. To go on without its unread rows, {}.",
       now ? "changed" : "gone", HowToIgnore(removal));
}

/// A split that is being read.
class OpenSplit {
 public:
  OpenSplit(const FileRead& read, const FileSplit& split)
      : columns_(read.request.columns), partition_(read, split.file.path) {
    CheckReadable(split.file.path);
    const Names given = NamesOf(partition_.columns);
    for (const std::string& name : read.options.partition_by) {
      if (Contains(given, name)) continue;
      Fail(ErrorKind::kSchema, "it is in no folder named '{}=...', as partition_by asks.", name);
    }
    decoder_ = MakeDecoder({read.options, split.file.path, split.begin, split.end, split.position,
                            Without(read.schema, given), Without(columns_, given),
                            read.request.filters, read.context.config.time_zone});
  }

  const Decoder& decoder() const { return *decoder_; }

  RecordBatchPtr Next() {
    const RecordBatchPtr stored = decoder_->Next();
    if (!stored) return nullptr;
    arrow::ArrayVector columns;
    for (const Field& column : columns_) {
      ArrayPtr values = stored->GetColumnByName(column.name);
      if (!values) {
        const ArrayPtr& value = partition_.values[IndexOf(partition_.columns, column.name)];
        values = Unwrap(
            arrow::MakeArrayFromScalar(*Unwrap(value->GetScalar(0)), stored->num_rows(), Pool()));
      }
      CheckLimits(values, column);
      columns.push_back(std::move(values));
    }
    return arrow::RecordBatch::Make(ToArrow(columns_), stored->num_rows(), std::move(columns));
  }

 private:
  const Schema& columns_;
  Partition partition_;
  std::unique_ptr<Decoder> decoder_;
};

class Reader final : public SourceReader {
 public:
  explicit Reader(FileRead read) : read_(std::move(read)) {}

  void AddSplit(const Split& split) override { splits_.push_back(FileSplit::From(split)); }

  Polled Poll(Deadline /*deadline*/) override {
    ThrowIfStopped(read_.context.stop);
    FileSplit& split = splits_.front();
    Polled polled;
    if (const RecordBatchPtr rows =
            NamingFile("read", split.file.path, [&] { return Next(split); })) {
      split.position = open_->decoder().position();
      if (rows->num_rows() > 0) polled.batches.emplace_back(rows);
      return polled;
    }
    if (const int64_t ignored = open_ ? open_->decoder().ignored_errors() : 0; ignored > 0) {
      (*read_.context.metrics)["source.ignored_errors"] += ignored;
      LogWarning(fmt::format("In {}, {} bad line(s) or value(s) were skipped or read as NULL.",
                             Printable(split.file.path), ignored));
    }
    polled.finished.push_back(split.ToBytes());
    open_.reset();
    splits_.pop_front();
    return polled;
  }

  std::vector<Split> SaveSplits(CheckpointId /*checkpoint*/) override {
    std::vector<Split> saved;
    for (const FileSplit& split : splits_) saved.push_back(split.ToBytes());
    return saved;
  }

  void OnIdle() override {}
  void KeepAlive() override {}
  void OnCheckpointComplete(CheckpointId /*checkpoint*/) override {}

 private:
  RecordBatchPtr Next(FileSplit& split) {
    if (!open_) {
      split.removal = FindRemoval(split.file, read_.context);
      if (split.removal != Removal::kNone) return nullptr;
      open_ = std::make_unique<OpenSplit>(read_, split);
    }
    return open_->Next();
  }

  FileRead read_;
  std::deque<FileSplit> splits_;
  /// The first of them.
  std::unique_ptr<OpenSplit> open_;
};

}  // namespace

std::unique_ptr<SourceReader> MakeReader(FileRead read) {
  return std::make_unique<Reader>(std::move(read));
}

}  // namespace tailrace::files
