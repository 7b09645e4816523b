#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "connector/source.h"
#include "support/changes.h"
#include "tailrace/data_frame.h"

namespace tailrace::test {

/// Gives a split's n-th batch, or no rows once it has run out. It may throw.
using Script = std::function<Changes(int64_t n)>;

Script Play(std::vector<Changes> batches);
/// Batches of ever higher ids, without end.
Script Flood(int64_t batch_rows);

/// A table (id, value) in memory, with one reader for each script. A split that has run out ends
/// if the source is bounded, and stays quiet if not.
class FakeSource final : public Source {
 public:
  /// What jobs have done with the source.
  struct Calls {
    std::atomic<int> open_objects = 0;
    std::atomic<int64_t> rows_read = 0;
    /// Those before a checkpoint that their reader was told is complete.
    std::atomic<int64_t> rows_released = 0;
    std::atomic<int> reader_keep_alives = 0;
    std::atomic<int> enumerator_keep_alives = 0;
    std::atomic<CheckpointId> saved = 0;
    std::atomic<CheckpointId> completed = 0;
  };

  struct Setup {
    std::vector<Script> splits = {};
    bool bounded = true;
    ChangeMode mode = ChangeMode::kInsertOnly;
    Names event_columns = {};
    bool caps_batches = false;
    std::function<void(const JobContext&)> on_start = {};
  };

  explicit FakeSource(Setup setup);

  Calls& calls() const { return calls_; }

  const StreamProperties& properties() const override { return properties_; }
  bool caps_batches() const override { return setup_.caps_batches; }
  /// One line that spells the whole request.
  Names Describe(const ReadRequest& request) const override;
  ReadPreview Preview(const ReadRequest& request, const JobContext& context) const override;
  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                    const JobContext& context) const override;
  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& request,
                                                     const JobContext& context,
                                                     const std::string& state) const override;
  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const override;

 private:
  Setup setup_;
  StreamProperties properties_;
  mutable Calls calls_;
};

/// A frame over a fake source.
struct FakeFrame : DataFrame {
  explicit FakeFrame(FakeSource::Setup setup);

  FakeSource::Calls& calls() const { return source->calls(); }

  std::shared_ptr<const FakeSource> source;

 private:
  explicit FakeFrame(const std::shared_ptr<const FakeSource>& fake);
};

}  // namespace tailrace::test
