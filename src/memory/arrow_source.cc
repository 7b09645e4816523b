#include "memory/arrow_source.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <atomic>

#include "connector/declaration.h"
#include "connector/lookup.h"
#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "memory/arrow_import.h"
#include "memory/content.h"
#include "memory/sequential_source.h"

namespace tailrace::memory {
namespace {

using Reader = std::shared_ptr<arrow::RecordBatchReader>;

/// Adds the stream's next rows. False at its end.
bool ReadNext(arrow::RecordBatchReader& reader, const Schema& schema,
              std::vector<ChangeBatch>& batches) {
  const auto next = reader.Next();
  if (!next.ok()) Fail(ErrorKind::kOther, "The Arrow stream failed: {}", next.status().message());
  if (*next) std::ranges::move(ImportRows(*next, schema), std::back_inserter(batches));
  return *next != nullptr;
}

class WholeTable final : public LookupTable {
 public:
  explicit WholeTable(std::shared_ptr<const Source> rows) : rows_(std::move(rows)) {}

  const LookupOptions& options() const override { return options_; }
  Names Describe(const LookupRequest& /*request*/) const override { return {"Arrow data"}; }
  std::shared_ptr<const Source> Scan() const override { return rows_; }

  std::unique_ptr<LookupReader> Open(const LookupRequest& /*request*/,
                                     const JobContext& /*context*/) const override {
    return nullptr;
  }

 private:
  std::shared_ptr<const Source> rows_;
  LookupOptions options_{{CacheOptions::Policy::kAll, std::numeric_limits<int32_t>::max()}};
};

class ArrowSource : public SequentialSource, public std::enable_shared_from_this<ArrowSource> {
 public:
  ArrowSource(std::string name, Schema schema)
      : SequentialSource(std::move(name), {std::move(schema)}) {}

  std::shared_ptr<const LookupTable> AsLookupTable() const final {
    return std::make_shared<WholeTable>(shared_from_this());
  }
};

class KeptSource final : public ArrowSource, public HeldRows {
 public:
  KeptSource(Schema schema, const Reader& reader) : ArrowSource("Arrow data", std::move(schema)) {
    while (ReadNext(*reader, properties().schema, batches_)) {
    }
  }

  Cursor Open(const JobContext& /*context*/) const override {
    return [this, next = size_t{0}](Deadline, std::vector<ChangeBatch>& batches) mutable {
      if (next < batches_.size()) batches.push_back(batches_[next++]);
      return next < batches_.size();
    };
  }

  std::string Identity() const override { return "Arrow data, " + DescribeContent(batches_); }
  const std::vector<ChangeBatch>& rows() const override { return batches_; }

 private:
  std::vector<ChangeBatch> batches_;
};

class ReadOnceSource final : public ArrowSource {
 public:
  ReadOnceSource(Schema schema, Reader reader)
      : ArrowSource("an Arrow stream", std::move(schema)), reader_(std::move(reader)) {}

  Cursor Open(const JobContext& /*context*/) const override {
    if (was_opened_.exchange(true)) {
      Fail(ErrorKind::kContinuity,
           "This Arrow stream has been read by an earlier job, and cannot be read again. Make the "
           "frame from a table, such as the stream's read_all().");
    }
    return [this](Deadline, std::vector<ChangeBatch>& batches) {
      return ReadNext(*reader_, properties().schema, batches);
    };
  }

 protected:
  std::string_view remedy_for_one_shot() const override {
    return "Make the frame from a table, such as the stream's read_all()";
  }

 private:
  Reader reader_;
  mutable std::atomic<bool> was_opened_ = false;
};

}  // namespace

std::shared_ptr<const Source> MakeArrowSource(ArrowArrayStream* stream, ArrowInput input,
                                              const Names& names) {
  const auto reader = arrow::ImportRecordBatchReader(stream);
  if (!reader.ok()) {
    Fail(ErrorKind::kInvalidType, "This is not an Arrow stream of rows: {}",
         reader.status().message());
  }
  Schema schema = ImportSchema(*(*reader)->schema(), names);
  if (input == ArrowInput::kKeep) return std::make_shared<KeptSource>(std::move(schema), *reader);
  return std::make_shared<ReadOnceSource>(std::move(schema), *reader);
}

}  // namespace tailrace::memory
